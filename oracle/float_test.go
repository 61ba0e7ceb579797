package oracle_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lazysync/lazysync/oracle"
)

func TestAppendFloatEncodings(t *testing.T) {
	for _, c := range []struct {
		value    float64
		expected string
	}{
		{1.5, "0000c03f"},
		{-2, "00000000000000c0"},
		{1, "0000000000000080ff3f"},
		{-3, "00000000000000c000c0"},
		{0, "00000000000000000000"},
		{math.Copysign(0, -1), "00000000000000000080"},
		{math.MaxFloat64, "00f8fffffffffffffe43"},
		{math.SmallestNonzeroFloat64, "0000000000000080cd3b"},
	} {
		if got := hex.EncodeToString(oracle.AppendFloat(nil, c.value, len(c.expected)/2)); got != c.expected {
			t.Errorf("%g is encoded as %s; expected %s", c.value, got, c.expected)
		}
	}
}

func TestDoublesRoundTripThrough80Bits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		value := math.Ldexp(random.Float64()*2-1, random.IntN(2090)-1070)
		values := predictTrace(t, parseTrace(t, fmt.Sprintf("alloc m count=32; store to=m+0 count=8 data=%x; ", oracle.AppendFloat(nil, value, 8))+
			"convert to=m+8,10,10 from=m+0,8,8 count=1; convert to=m+24,8,8 from=m+8,10,10 count=1; "+
			"read from=m+24,4,4 count=1; read from=m+28,4,4 count=1")).Values
		if got, expected := uint64(values[5])<<32|uint64(values[4]), math.Float64bits(value); got != expected {
			t.Errorf("%g has the bits %#x after the round trip; expected %#x", value, got, expected)
		}
	}
}

func TestPredictRejectsUnrepresentableOperands(t *testing.T) {
	for name, operand := range map[string]string{
		"float NaN":          "0000c07f",
		"double infinity":    "000000000000f07f",
		"64-bit significand": "0100000000000080ff3f",
		"exponent overflow":  "0000000000000080fe7f",
		"unnormal":           "0000000000000040ff3f",
	} {
		_, err := oracle.Predict(parseTrace(t, fmt.Sprintf(
			"alloc m count=32; store to=m+0 count=%[1]d data=%[2]s; convert to=m+16,8,8 from=m+0,%[1]d,%[1]d count=1", len(operand)/2, operand)))
		if expected := "operand 0, " + operand + ", is not finite or not exactly representable"; err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got error %v; expected an error that contains %q", name, err, expected)
		}
	}
}
