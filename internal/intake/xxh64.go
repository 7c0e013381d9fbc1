package intake

import (
	"encoding/binary"
	"math/bits"
)

const (
	prime1 uint64 = 0x9e3779b185ebca87
	prime2 uint64 = 0xc2b2ae3d27d4eb4f
	prime3 uint64 = 0x165667b19e3779f9
	prime4 uint64 = 0x85ebca77c2b2ae63
	prime5 uint64 = 0x27d4eb2f165667c5

	stripeSize = 32
)

// xxh64 is zstd's checksum. Unlike a library's, it takes zeros that are nowhere
// in memory, as [unzstd] needs for the blocks that it keeps from the decoder.
type xxh64 struct {
	lanes  [4]uint64
	size   uint64
	stripe [stripeSize]byte // holds size%stripeSize bytes
}

func newXXH64() *xxh64 {
	first := prime1 // As a constant it may not overflow.
	return &xxh64{lanes: [4]uint64{first + prime2, prime2, 0, -first}}
}

func round(lane, input uint64) uint64 { return bits.RotateLeft64(lane+input*prime2, 31) * prime1 }

func (x *xxh64) write(p []byte) {
	held := x.size % stripeSize
	x.size += uint64(len(p))
	if held > 0 {
		n := copy(x.stripe[held:], p)
		if int(held)+n < stripeSize {
			return
		}
		x.stripes(x.stripe[:])
		p = p[n:]
	}
	x.stripes(p)
	copy(x.stripe[:], p[len(p)&^(stripeSize-1):])
}

func (x *xxh64) stripes(p []byte) {
	le := binary.LittleEndian
	a, b, c, d := x.lanes[0], x.lanes[1], x.lanes[2], x.lanes[3]
	for ; len(p) >= stripeSize; p = p[stripeSize:] {
		a, b, c, d = round(a, le.Uint64(p)), round(b, le.Uint64(p[8:])), round(c, le.Uint64(p[16:])), round(d, le.Uint64(p[24:]))
	}
	x.lanes = [4]uint64{a, b, c, d}
}

func (x *xxh64) writeZeros(n int) {
	var zeros [stripeSize]byte
	first := min(n, int(-x.size%stripeSize))
	x.write(zeros[:first])
	n -= first
	a, b, c, d := x.lanes[0], x.lanes[1], x.lanes[2], x.lanes[3]
	for range n / stripeSize {
		a, b, c, d = round(a, 0), round(b, 0), round(c, 0), round(d, 0)
	}
	x.lanes = [4]uint64{a, b, c, d}
	x.size += uint64(n - n%stripeSize)
	x.write(zeros[:n%stripeSize])
}

func (x *xxh64) sum() uint64 {
	rotate, h := bits.RotateLeft64, prime5
	if x.size >= stripeSize {
		h = rotate(x.lanes[0], 1) + rotate(x.lanes[1], 7) + rotate(x.lanes[2], 12) + rotate(x.lanes[3], 18)
		for _, lane := range x.lanes {
			h = (h^round(0, lane))*prime1 + prime4
		}
	}
	h += x.size
	rest := x.stripe[:x.size%stripeSize]
	for ; len(rest) >= 8; rest = rest[8:] {
		h = rotate(h^round(0, binary.LittleEndian.Uint64(rest)), 27)*prime1 + prime4
	}
	if len(rest) >= 4 {
		h, rest = rotate(h^uint64(binary.LittleEndian.Uint32(rest))*prime1, 23)*prime2+prime3, rest[4:]
	}
	for _, b := range rest {
		h = rotate(h^uint64(b)*prime5, 11) * prime1
	}
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}
