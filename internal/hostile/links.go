package hostile

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
)

// Links are put together here, by docs/link-format.md, since btfull makes none past its limits.
func linkLimits() []Limit {
	const expands = "more than the limits allow"
	link := func(content func(n int) string) func(n int) string {
		return func(n int) string { return seal(content(n), flate.BestSpeed) }
	}
	// withSpare has one frame, and texts that nothing uses.
	withSpare := func(n int) string { return content("found\x00"+strings.Repeat("x", n), recursing(1)) }
	return []Limit{{
		Name: "length of a link", At: 2_000_000, refused: true, within: "in found", past: "limit of 2000000 characters",
		files: single("link", func(n int) (link string) {
			for spare := n*3/4 - 1000; len(link) < n; spare += max((n-len(link))*3/4, 1) {
				link = seal(withSpare(spare), flate.NoCompression)
			}
			return link
		}),
	}, {
		Name: "inflated link", At: 32 << 20, Large: true, refused: true, within: "in found", past: "limit of 32 MiB",
		files: single("link", link(func(n int) string { return withSpare(2*n - len(withSpare(n))) })),
	}, {
		Name: "frames of a link", At: 8 << 20, Large: true, refused: true, within: "128 threads.*#65535 ", past: expands,
		files: single("link", link(func(n int) string {
			const depth, sameStack = 1 << 16, "\x01\x01"
			threads := []string{recursing(depth)}
			for range n/depth - 1 {
				threads = append(threads, sameStack)
			}
			if n%depth > 0 {
				threads = append(threads, recursing(n%depth))
			}
			return content("found\x00\x00", threads...)
		})),
	}, {
		Name: "text of a link in 16 KiB", At: 1 << 16, Large: true, refused: true, within: "#65535 [^#]*fff", past: expands,
		files: single("link", link(func(n int) string { return content(strings.Repeat("f", 16<<10)+"\x00", recursing(n)) })),
	}, {
		Name: "items of a link", At: 3 << 19, Large: true, refused: true, within: "#1572862 [^#]*found", past: expands,
		files: single("link", link(func(n int) string { return content("found\x00", recursing(n-1)) })),
	}, {
		Name: "depth of a link", At: 100, refused: true, route: "/share/text", body: allValues, within: `found \(=?\{{97}`, past: expands,
		files: single("link", link(func(n int) string {
			const stackAndValues, arguments, children = "\x41", "\x02", "\x08"
			values := "\x01" + arguments + "\x01" + strings.Repeat(children+"\x01", n-3) + "\x00"
			return content("found\x00", stackAndValues+recursing(1)[1:]+values)
		})),
	}}
}

func number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

// recursing is a thread whose frames are all one function, named by the next text.
func recursing(frames int) string {
	const newStack, newFunction, repeatLast, end = "\x01\x00", "\x01\x01\x00", "\x02\x00", "\x00"
	return newStack + newFunction + repeatLast + number(frames-1) + end
}

func content(texts string, threads ...string) string {
	const onlyThreads, noView = "\x80\x02", "\x00"
	return number(len(texts)) + texts + onlyThreads + number(len(threads)) + strings.Join(threads, "") + noView
}

func seal(content string, level int) string {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, level) // It fails only for a bad level.
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	payload := base64.RawURLEncoding.EncodeToString(packed.Bytes())
	return fmt.Sprintf("bt1.%s.%08x", payload, crc32.ChecksumIEEE([]byte(payload)))
}
