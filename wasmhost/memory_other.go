//go:build !linux

package wasmhost

func adviseHugePages([]byte) {}
