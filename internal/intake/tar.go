package intake

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/blob"
)

const (
	tarMagicOffset = 257
	tarBlockSize   = 512
	// maxManifest holds the layers of thousands of images.
	maxManifest = 4 << 20
	whiteout    = ".wh."
	// opaque hides all that lower layers have in its directory.
	opaque = ".wh..wh..opq"
)

func isTar(head []byte) bool {
	return len(head) > tarMagicOffset && (hasMagic(head[tarMagicOffset:], "ustar\x00") || hasMagic(head[tarMagicOffset:], "ustar  \x00"))
}

// tar reads the headers, and seeks past the rest.
func (l *listing) tar(data blob.Reader) error {
	stream, byPath := &tarStream{SectionReader: blob.Stream(data)}, map[string]blob.Reader{}
	for reader := tar.NewReader(stream); ; {
		stream.entry = -1
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var content blob.Reader
		var link string
		switch {
		case h.Typeflag == tar.TypeGNUSparse || h.PAXRecords["GNU.sparse.major"]+h.PAXRecords["GNU.sparse.size"] != "":
			content = l.packed(h.Name, h.Size, tarEntry(blob.Slice(data, stream.entry, data.Size())))
		case h.Typeflag == tar.TypeReg:
			content = blob.Slice(data, stream.offset(), h.Size)
		case h.Typeflag == tar.TypeLink:
			content = byPath[cleanPath(h.Linkname)]
		case h.Typeflag == tar.TypeSymlink:
			link = h.Linkname
		}
		byPath[cleanPath(h.Name)] = content
		if err := l.add(h.Name, content, link); err != nil {
			return err
		}
	}
}

// tarStream notes where an entry starts, which package tar does not tell: at
// the first whole block that it reads after seeking past the entry before.
type tarStream struct {
	*io.SectionReader
	entry int64
}

func (s *tarStream) offset() int64 {
	at, _ := s.Seek(0, io.SeekCurrent)
	return at
}

func (s *tarStream) Read(p []byte) (int, error) {
	if s.entry < 0 && len(p) == tarBlockSize {
		s.entry = s.offset()
	}
	return s.SectionReader.Read(p)
}

// tarEntry opens the file with holes that data starts with, of which only package tar has the map.
func tarEntry(data blob.Reader) func() (io.Reader, error) {
	return func() (io.Reader, error) {
		reader := tar.NewReader(blob.Stream(data))
		_, err := reader.Next()
		return reader, err
	}
}

func (l *listing) compressedTar(data blob.Reader) error {
	data, err := l.inflate(data)
	if err != nil {
		return err
	}
	return l.tar(data)
}

// tarOrImage lists the output of "docker save" as its containers would see it.
// Its old layout and its OCI layout both name the layers in manifest.json.
func (l *listing) tarOrImage(data blob.Reader) error {
	if err := l.tar(data); err != nil {
		return err
	}
	var images []struct{ Layers []string }
	outer := newTree(l.entries)
	manifest := outer.follow("manifest.json")
	if manifest == nil || json.NewDecoder(io.LimitReader(blob.Stream(manifest.data), maxManifest)).Decode(&images) != nil ||
		len(images) == 0 || len(images[0].Layers) == 0 {
		return nil
	}
	var all []entry
	defer func() { l.entries = all }()
	listed := map[*entry][]entry{} // Images share layers.
	for number, image := range images {
		var layers [][]entry
		for _, name := range image.Layers {
			layer := outer.follow(name)
			if layer == nil {
				return fmt.Errorf("the image lacks its layer %s", name)
			}
			if _, seen := listed[layer]; !seen {
				l.entries = nil
				if err := l.compressedTar(layer.data); err != nil {
					return err
				}
				listed[layer] = l.entries
			} else {
				l.archive.tally.members += int64(len(listed[layer]))
			}
			if err := l.add(name, nil, ""); err != nil {
				return err
			}
			layers = append(layers, listed[layer])
		}
		root := ""
		if len(images) > 1 {
			root = fmt.Sprintf("/image %d", number+1)
		}
		all = append(all, overlay(layers, root)...)
	}
	return nil
}

// overlay returns, moved under root, the entries that no later layer replaces or deletes.
func overlay(layers [][]entry, root string) []entry {
	var visible []entry
	hidden, emptied := map[string]bool{}, map[string]bool{}
	isHidden := func(name string) bool {
		for ; name != "/"; name = path.Dir(name) {
			if hidden[name] || emptied[path.Dir(name)] {
				return true
			}
		}
		return false
	}
	for _, layer := range slices.Backward(layers) {
		for _, e := range layer {
			if strings.HasPrefix(path.Base(e.path), whiteout) || isHidden(e.path) {
				continue
			}
			e.path = root + e.path
			if path.IsAbs(e.link) {
				e.link = root + e.link
			}
			visible = append(visible, e)
		}
		for _, e := range layer {
			if dir, base := path.Split(e.path); base == opaque {
				emptied[path.Clean(dir)] = true
			} else {
				hidden[dir+strings.TrimPrefix(base, whiteout)] = true
			}
		}
	}
	return visible
}
