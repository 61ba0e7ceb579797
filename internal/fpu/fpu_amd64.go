// Package fpu executes conversions on the hardware x87 unit, as a reference for tests.
package fpu

// Narrow loads an 80-bit operand and stores it as a double.
//
//go:noescape
func Narrow(to *[8]byte, from *[10]byte)

// Widen loads a double and stores it as an 80-bit operand.
//
//go:noescape
func Widen(to *[10]byte, from *[8]byte)
