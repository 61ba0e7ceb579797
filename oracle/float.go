package oracle

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/lazysync/lazysync/script"
)

const extendedBias = 16383

// convertFloats accepts only operands that are exactly representable as a double, so that runtimes with 64-bit
// and 80-bit registers produce the same result.
func (m *model) convertFloats(step *script.Step) error {
	for i := range step.Count {
		operand := m.bytesAt(step.From.Element(i))[:step.From.Size]
		value := decodeFloat(operand)
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("operand %d, %x, is not finite or not exactly representable as a double", i, operand)
		}
		AppendFloat(m.bytesAt(step.To.Element(i))[:0], value, step.To.Size)
	}
	return nil
}

// decodeFloat returns NaN for an 80-bit operand that is not exactly a double.
func decodeFloat(operand []byte) float64 {
	switch len(operand) {
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(operand)))
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(operand))
	}
	signAndExponent := binary.LittleEndian.Uint16(operand[8:])
	value := math.Ldexp(float64(binary.LittleEndian.Uint64(operand)), int(signAndExponent&0x7FFF)-extendedBias-63)
	if signAndExponent&0x8000 != 0 {
		value = -value
	}
	var reencodedBytes [10]byte
	if math.IsInf(value, 0) || [10]byte(AppendFloat(reencodedBytes[:0], value, 10)) != [10]byte(operand) {
		return math.NaN()
	}
	return value
}

// AppendFloat appends a finite number as an x87 operand of 4, 8 or 10 bytes.
func AppendFloat(to []byte, value float64, size int) []byte {
	switch size {
	case 4:
		return binary.LittleEndian.AppendUint32(to, math.Float32bits(float32(value)))
	case 8:
		return binary.LittleEndian.AppendUint64(to, math.Float64bits(value))
	}
	fraction, exponent := math.Frexp(math.Abs(value))
	signAndExponent := uint16(math.Float64bits(value)>>63) << 15
	if value != 0 {
		signAndExponent |= uint16(exponent - 1 + extendedBias)
	}
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint64(to, uint64(fraction*(1<<53))<<11), signAndExponent)
}
