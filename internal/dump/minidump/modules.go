package minidump

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/breakpad"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// maxCodeView is an id and a path.
const maxCodeView = 4096

func (r *reader) readModules() {
	for c := range r.list("list of modules", r.streams[streamModules], 108) {
		image := dump.Image{Start: cpu.Addr(r.Arch.Wrap(c.U64()))}
		image.End = image.Start + cpu.Addr(c.U32())
		c.Skip(8) // checksum and time
		image.Path = r.wideString("names of modules", uint64(c.U32()))
		if r.system.isWindows() {
			image.Path = strings.ReplaceAll(image.Path, `\`, "/")
		}
		c.Skip(52) // its version
		r.readCodeView(&image, readLocation(c))
		if strings.HasPrefix(image.Path, "linux-gate") || strings.HasPrefix(image.Path, "linux-vdso") || strings.HasPrefix(image.Path, "[vdso") {
			image.Role = dump.VDSO
		}
		r.Images = append(r.Images, image)
	}
	if len(r.Images) > 0 {
		// The executable comes first, but for Linux writers that list by address.
		entry := r.entryPoint()
		program := &r.Images[max(slices.IndexFunc(r.Images, func(i dump.Image) bool { return i.Start <= entry && entry < i.End }), 0)]
		program.Role, r.Program = dump.Executable, path.Base(program.Path)
	}
}

func (r *reader) entryPoint() cpu.Addr {
	const auxEntry = 9
	for c := r.stream(streamAuxVector, "auxiliary vector"); c.Len() > 0; {
		if key, value := c.Uint(r.Arch.WordSize), c.Uint(r.Arch.WordSize); key == auxEntry {
			return cpu.Addr(value)
		}
	}
	return 0
}

// readCodeView reads the record that identifies a module's build.
func (r *reader) readCodeView(image *dump.Image, where location) {
	where.size = min(where.size, maxCodeView)
	switch c := r.at("ids of modules", where); string(c.Bytes(4)) {
	case "LEpB":
		image.BuildID = hex.EncodeToString(c.Rest())
	case "RSDS":
		if guid, age := c.Bytes(16), c.U32(); c.Err() == nil {
			image.DebugID = breakpad.DebugID(guid, age)
		}
	}
}

// readAnnotations reads what a program told Crashpad about itself.
func (r *reader) readAnnotations() {
	const name, stringType = "annotations", 1
	var text strings.Builder
	add := func(key, value uint32) {
		if key != 0 {
			text.WriteString(string(r.counted(name, uint64(key))) + " = ")
		}
		text.WriteString(string(r.counted(name, uint64(value))) + "\n")
	}
	addDictionary := func(where location) {
		for c := range r.list(name, where, 8) {
			add(c.U32(), c.U32())
		}
	}
	info := r.stream(streamCrashpad, name)
	info.Skip(36) // version, and the ids of the report and the client
	addDictionary(readLocation(&info))
	for link := range r.list(name, readLocation(&info), 12) {
		link.Skip(4) // which module
		module := r.at(name, readLocation(link))
		module.Skip(4)
		for c := range r.list(name, readLocation(&module), 4) {
			add(0, c.U32())
		}
		addDictionary(readLocation(&module))
		for c := range r.list(name, readLocation(&module), 12) {
			if key, kind, _, value := c.U32(), c.U16(), c.U16(), c.U32(); kind == stringType {
				add(key, value)
			}
		}
	}
	if text.Len() > 0 {
		r.Attachments = slices.Insert(r.Attachments, 0, report.Attachment{Title: "Annotations", Text: text.String()})
	}
}
