package tombstone

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protobuf message, perhaps cut off or damaged.
type message []byte

// field is a number or a run of bytes.
type field struct {
	number protowire.Number
	value  uint64
	bytes  message
	// broken marks the field at which the message stops making sense. Its bytes are what there is of them.
	broken bool
}

func (m message) fields(yield func(field) bool) {
	for len(m) > 0 {
		number, kind, n := protowire.ConsumeTag(m)
		f := field{number: number}
		if n > 0 {
			m = m[n:]
			switch kind {
			case protowire.VarintType:
				f.value, n = protowire.ConsumeVarint(m)
			case protowire.BytesType:
				if f.bytes, n = protowire.ConsumeBytes(m); n < 0 {
					if _, prefix := protowire.ConsumeVarint(m); prefix > 0 {
						f.bytes = m[prefix:]
					}
				}
			case protowire.StartGroupType: // No tombstone has groups, and to skip nested ones takes recursion.
				n = -1
			default:
				n = protowire.ConsumeFieldValue(number, kind, m)
			}
		}
		f.broken = n < 0
		if !yield(f) || f.broken {
			return
		}
		m = m[n:]
	}
}

// each yields the messages of a repeated field, and whether each is whole.
func (m message) each(number protowire.Number) iter.Seq2[message, bool] {
	return func(yield func(message, bool) bool) {
		for f := range m.fields {
			if f.number == number && !yield(f.bytes, !f.broken && f.bytes.whole()) {
				return
			}
		}
	}
}

func (m message) whole() bool {
	for f := range m.fields {
		if f.broken {
			return false
		}
	}
	return true
}

func (m message) get(number protowire.Number) field {
	for f := range m.fields {
		if f.number == number {
			return f
		}
	}
	return field{}
}

func (m message) uint(number protowire.Number) uint64 { return m.get(number).value }

// int reads a 32-bit field, signed or not.
func (m message) int(number protowire.Number) int64 { return int64(int32(m.uint(number))) }

func (m message) text(number protowire.Number) string { return string(m.get(number).bytes) }
