package intake

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/btfull/btfull/internal/blob"
)

// Text reads a file as UTF-8, or as UTF-16 where a byte order mark says so.
func Text(f File) io.Reader {
	return transform.NewReader(blob.Stream(f.Data), unicode.BOMOverride(transform.Nop))
}
