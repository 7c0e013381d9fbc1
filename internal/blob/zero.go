package blob

import (
	"encoding/binary"
	"io"
)

// IsZero reports whether p holds only zeros. In wasm, package bytes would take a byte at a time.
func IsZero(p []byte) bool {
	word := binary.LittleEndian.Uint64
	for ; len(p) >= 64; p = p[64:] {
		if word(p)|word(p[8:])|word(p[16:])|word(p[24:])|word(p[32:])|word(p[40:])|word(p[48:])|word(p[56:]) != 0 {
			return false
		}
	}
	for _, b := range p {
		if b != 0 {
			return false
		}
	}
	return true
}

// WriteZeros writes n zeros, through w's own WriteZeros method if it has one.
func WriteZeros(w io.Writer, n int64) error {
	if sparse, ok := w.(interface{ WriteZeros(n int64) error }); ok {
		return sparse.WriteZeros(n)
	}
	for zeros := make([]byte, min(n, heapChunk)); n > 0; n -= heapChunk {
		if _, err := w.Write(zeros[:min(n, heapChunk)]); err != nil {
			return err
		}
	}
	return nil
}
