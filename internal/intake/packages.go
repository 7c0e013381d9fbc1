package intake

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/btfull/btfull/internal/blob"
)

const (
	arMagic      = "!<arch>\n"
	arHeaderSize = 60

	rpmMagic       = "\xed\xab\xee\xdb"
	rpmLeadSize    = 96
	rpmHeaderMagic = "\x8e\xad\xe8\x01"
	rpmIndexSize   = 16

	cpioHeaderSize = 110
	modeType       = 0o170000
	modeRegular    = 0o100000
	modeLink       = 0o120000
)

func alignUp(n, to int64) int64 { return (n + to - 1) &^ (to - 1) }

// deb lists the files that a .deb or .ddeb would install; see deb(5).
func (l *listing) deb(data blob.Reader) error {
	for at := int64(len(arMagic)); ; {
		header, err := blob.Read(data, at, arHeaderSize)
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		if err != nil {
			return fmt.Errorf("no size in the header at offset %d", at)
		}
		at += arHeaderSize
		if hasMagic(header, "data.tar") {
			return l.compressedTar(blob.Slice(data, at, int64(size)))
		}
		if err := l.add("", nil, ""); err != nil {
			return err
		}
		at = alignUp(at+int64(size), 2)
	}
}

// rpm lists the payload, which follows a lead, a padded signature and a header.
func (l *listing) rpm(data blob.Reader) error {
	at := int64(rpmLeadSize)
	for _, padding := range []int64{8, 1} {
		header, err := blob.Read(data, at, rpmIndexSize)
		if err != nil {
			return err
		}
		if !hasMagic(header, rpmHeaderMagic) {
			return fmt.Errorf("no RPM header at offset %d", at)
		}
		entries, size := int64(binary.BigEndian.Uint32(header[8:])), int64(binary.BigEndian.Uint32(header[12:]))
		at = alignUp(at+(1+entries)*rpmIndexSize+size, padding)
	}
	payload, err := l.inflate(blob.Slice(data, at, data.Size()))
	if err != nil {
		return err
	}
	return l.cpio(payload)
}

// cpio lists the "new ASCII" format; see cpio(5).
func (l *listing) cpio(data blob.Reader) error {
	// Of the hard links to a file, only the last has its data.
	waiting := map[int64][]string{}
	for at := int64(0); ; {
		header, err := blob.Read(data, at, cpioHeaderSize)
		if err != nil {
			return err
		}
		if !hasMagic(header, "070701") && !hasMagic(header, "070702") {
			return fmt.Errorf("the payload is not plain cpio; %w", errUnpackFirst)
		}
		fields, err := hex.AppendDecode(nil, header[6:])
		if err != nil {
			return err
		}
		field := func(i int) int64 { return int64(binary.BigEndian.Uint32(fields[4*i:])) }
		inode, kind, links, size, nameSize := field(0), field(1)&modeType, field(4), field(6), field(11)
		if nameSize > maxPath {
			return errors.New("a name is longer than any path")
		}
		rawName, err := blob.Read(data, at+cpioHeaderSize, nameSize)
		name := strings.TrimRight(string(rawName), "\x00")
		if err != nil || name == "TRAILER!!!" {
			return err
		}
		at = alignUp(at+cpioHeaderSize+nameSize, 4)
		var content blob.Reader
		var link []byte
		names := []string{name}
		switch {
		case kind == modeLink:
			link, _ = blob.ReadUpTo(data, at, min(size, maxPath))
		case kind == modeRegular && links > 1 && size == 0:
			waiting[inode] = append(waiting[inode], name)
		case kind == modeRegular:
			content, names = blob.Slice(data, at, size), slices.Concat(waiting[inode], []string{name})
			delete(waiting, inode)
		}
		for _, name := range names {
			if err := l.add(name, content, string(link)); err != nil {
				return err
			}
		}
		at = alignUp(at+size, 4)
	}
}
