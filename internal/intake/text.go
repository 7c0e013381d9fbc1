package intake

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/btfull/btfull/internal/blob"
)

// textReadAhead spares a browser many small reads.
const textReadAhead = 1 << 20

// Text reads a file as UTF-8, or as UTF-16 where a byte order mark says so.
func Text(f File) io.Reader {
	source := bufio.NewReaderSize(blob.Stream(f.Data), int(min(f.Data.Size(), textReadAhead)))
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}
