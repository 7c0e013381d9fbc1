package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/btfull/btfull/internal/blob"
)

const (
	// MaxMembers bounds the files in one of the user's archives, with those inside it.
	MaxMembers = 2_000_000
	// maxLinks and maxPath are Linux's own limits on one path.
	maxLinks = 40
	maxPath  = 4096
	// maxSteps bounds the names along a path and its links, as each costs a look-up of all before it.
	maxSteps = 256
)

var errUnpackFirst = errors.New("unpack the archive first")

// entry is a file or a symbolic link in an archive.
type entry struct {
	path string // clean and absolute
	data blob.Reader
	link string
}

// listing gathers the entries of one archive.
type listing struct {
	ctx     context.Context
	in      Inflater
	archive File
	entries []entry
}

// listerFor returns what lists an archive that starts with head, or nil.
func listerFor(head []byte) func(*listing, blob.Reader) error {
	switch {
	case isTar(head):
		return (*listing).tarOrImage
	case hasMagic(head, "PK\x03\x04"):
		return (*listing).zip
	case hasMagic(head, arMagic+"debian-binary"):
		return (*listing).deb
	case hasMagic(head, rpmMagic):
		return (*listing).rpm
	default:
		return nil
	}
}

// IsArchive reports whether a file with this [Head] has [Inflater.Members].
func IsArchive(head []byte) bool { return listerFor(head) != nil }

// Members lists the files in an archive, reading none of them where the format
// allows. With an error it returns those that came before the damage.
func (in Inflater) Members(ctx context.Context, archive File) ([]File, error) {
	if archive.depth >= MaxDepth {
		return nil, fmt.Errorf("%w of %d archives inside one another", ErrLimit, MaxDepth)
	}
	archive, err := in.File(ctx, archive)
	if err != nil {
		return nil, err
	}
	head, _ := blob.ReadUpTo(archive.Data, 0, HeadSize)
	list := listerFor(head)
	if list == nil {
		return nil, errors.New("not an archive")
	}
	l := &listing{ctx: ctx, in: in, archive: archive}
	err = list(l, archive.Data)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, blob.ErrShort), err == nil && l.archive.Cut:
		err = errors.New("the archive is cut off; only the files before the cut can be used")
	case err != nil && !errors.Is(err, ErrLimit) && !errors.Is(err, errUnpackFirst):
		err = fmt.Errorf("a damaged archive: %w", err)
	}
	return l.files(), err
}

func cleanPath(name string) string { return path.Clean("/" + name) }

// add takes a file or a link. With neither, it only counts an entry.
func (l *listing) add(name string, data blob.Reader, link string) error {
	tally := l.archive.tally
	tally.members++
	if tally.members > MaxMembers {
		return fmt.Errorf("%w of %d files in one archive", ErrLimit, MaxMembers)
	}
	if (data != nil || link != "") && len(name) <= maxPath && len(link) <= maxPath {
		l.entries = append(l.entries, entry{cleanPath(name), data, link})
	}
	if l.in.Progress != nil && tally.members%256 == 0 {
		l.in.Progress("Listing "+l.archive.Name, int64(len(l.entries)), 0)
	}
	return l.ctx.Err()
}

// inflate undoes the compression of a part of the archive.
func (l *listing) inflate(data blob.Reader) (blob.Reader, error) {
	f, err := l.in.File(l.ctx, File{Name: l.archive.Name, Data: data, tally: l.archive.tally})
	l.archive.Cut = l.archive.Cut || f.Cut
	return f.Data, err
}

func (l *listing) packed(name string, size int64, open func() (io.Reader, error)) blob.Reader {
	p, in, tally := &packed{size: size, open: open}, l.in, l.archive.tally
	p.whole = sync.OnceValues(func() (File, error) { return in.unpack(context.Background(), File{Name: name, tally: tally}, p) })
	return p
}

// tree finds entries by path. Of two with one path, the later counts.
type tree map[string]*entry

func newTree(entries []entry) tree {
	t := make(tree, len(entries))
	for i := range entries {
		t[entries[i].path] = &entries[i]
	}
	return t
}

// follow returns the file that a path leads to, or nil.
func (t tree) follow(name string) *entry {
	resolved, _ := Resolve(name, func(at string) string {
		if e := t[at]; e != nil {
			return e.link
		}
		return ""
	})
	return t[resolved]
}

func (l *listing) files() []File {
	t, aliases := newTree(l.entries), map[*entry][]string{}
	for _, e := range l.entries {
		if e.link != "" && l.ctx.Err() == nil {
			target := t.follow(e.path)
			aliases[target] = append(aliases[target], e.path)
		}
	}
	files := make([]File, 0, len(t))
	for i := range l.entries {
		if e := &l.entries[i]; e.data != nil && t[e.path] == e {
			files = append(files, File{
				Name: l.archive.Name + e.path, Data: e.data, Member: true, Aliases: aliases[e],
				depth: l.archive.depth + 1, tally: l.archive.tally,
			})
		}
	}
	return files
}

// Resolve follows the links in a path as a machine would whose root they lie
// in, so that none leads outside. Readlink returns "" for what is no link.
func Resolve(name string, readlink func(path string) string) (resolved string, ok bool) {
	resolved = "/"
	for links, steps, rest := 0, 0, name; rest != ""; steps++ {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		target := readlink(next)
		if len(next) > maxPath || steps > maxSteps {
			return "", false
		}
		if target == "" {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", false
		}
		rest = target + "/" + rest
		if path.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, true
}
