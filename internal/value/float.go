package value

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// floatFormat is an IEEE 754 layout, and the digits that tell all its values apart.
type floatFormat struct {
	exponentBits, fractionBits uint
	// explicitOne is set for x87's format, which stores the leading bit.
	explicitOne bool
	digits      int
}

func formatOf(t *Type, size int64) (floatFormat, bool) {
	switch {
	case size == 2 && strings.Contains(t.Tag(), "bf16"):
		return floatFormat{exponentBits: 8, fractionBits: 7, digits: 4}, true
	case size == 2:
		return floatFormat{exponentBits: 5, fractionBits: 10, digits: 5}, true
	case size == 4:
		return floatFormat{exponentBits: 8, fractionBits: 23, digits: 9}, true
	case size == 8:
		return floatFormat{exponentBits: 11, fractionBits: 52, digits: 17}, true
	case t.process.isX86() && (size == 12 || size == 16) && !strings.Contains(t.Tag(), "128"):
		return floatFormat{exponentBits: 15, fractionBits: 64, explicitOne: true, digits: 21}, true
	default:
		return floatFormat{exponentBits: 15, fractionBits: 112, digits: 36}, size == 16
	}
}

// floatText spells the number in the first size bytes of v as C's %g does.
func floatText(v Value, size int64) (string, error) {
	format, ok := formatOf(v.Type, size)
	if !ok {
		return "", errBadType
	}
	if format.explicitOne {
		size = 10
	}
	raw, err := v.wide(size)
	if err != nil {
		return "", err
	}
	sign := ""
	if raw.Bit(int(format.fractionBits+format.exponentBits)) == 1 {
		sign = "-"
	}
	top := new(big.Int).Rsh(raw, format.fractionBits)
	fraction := raw.Sub(raw, new(big.Int).Lsh(top, format.fractionBits))
	maxExponent := 1<<format.exponentBits - 1
	exponent, point := int(top.Int64())&maxExponent, int(format.fractionBits)
	if format.explicitOne {
		point--
	}
	switch {
	case format.explicitOne && (exponent != 0) != (fraction.Bit(point) == 1):
		return "<invalid float value>", nil
	case exponent == maxExponent && (fraction.Sign() == 0 || int(fraction.TrailingZeroBits()) == point):
		return sign + "inf", nil
	case exponent == maxExponent:
		return sign + "nan(0x" + fraction.Text(16) + ")", nil
	case exponent != 0:
		fraction.SetBit(fraction, point, 1)
	}
	scale := max(exponent, 1) - maxExponent/2 - point
	if size <= 8 {
		return sign + strconv.FormatFloat(math.Ldexp(float64(fraction.Int64()), scale), 'g', format.digits, 64), nil
	}
	number := new(big.Float).SetInt(fraction)
	return sign + number.SetMantExp(number, scale).Text('g', format.digits), nil
}
