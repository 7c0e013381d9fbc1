package core

import (
	stdelf "debug/elf"
	"errors"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

// minPageSize is what an image's end is rounded to, and what the kernel dumps of its header.
const minPageSize = 4096

func (r *reader) findImages() {
	if len(r.mappings) > 0 {
		r.imagesFromMappings()
	} else {
		r.imagesFromLinkMap()
	}
	if start := cpu.Addr(r.aux[auxVDSO]); start != 0 && r.Memory.Region(start) != nil {
		image := dump.Image{Path: "linux-vdso.so.1", Start: start, End: r.Memory.Region(start).End, Role: dump.VDSO}
		if r.readHeader(&image) == nil {
			if name := image.InMemory.SharedName(); name != "" {
				image.Path = name
			}
			r.Images = append(r.Images, image)
		}
	}
	for i := range r.Images {
		image := &r.Images[i]
		if entry := cpu.Addr(r.aux[auxEntry]); entry >= image.Start && entry < image.End {
			image.Role, image.Entry = dump.Executable, entry
		} else if image.Start == cpu.Addr(r.aux[auxLoader]) {
			image.Role = dump.Loader
		}
	}
}

// readHeader fills in what the image's own ELF header says, if that was dumped.
func (r *reader) readHeader(image *dump.Image) error {
	data := dump.Window(r.Memory, image.Start, image.End)
	f, err := elf.Open(data, data.Size())
	if err != nil {
		return err
	}
	if f.Machine != r.Arch.Machine || f.Type != stdelf.ET_DYN && f.Type != stdelf.ET_EXEC {
		return elf.ErrNotELF
	}
	image.InMemory, image.BuildID = f, f.LoadedBuildID()
	first, end := f.Extent()
	image.End = min(image.End, (image.Start+cpu.Addr(end-first)+minPageSize-1)&^(minPageSize-1))
	if dynamic := f.Segment(stdelf.PT_DYNAMIC); dynamic != nil {
		image.Dynamic = image.Start + cpu.Addr(dynamic.Addr-first)
	}
	return nil
}

// imagesFromMappings tells loaded programs from the other files that a process maps.
func (r *reader) imagesFromMappings() {
	var starts []cpu.Addr
	for _, m := range r.mappings {
		if m.offset == 0 {
			starts = append(starts, m.start)
		}
	}
	r.Memory.Prefetch(starts, minPageSize)

	strays := map[string][]dump.Copy{}
	for rest := r.mappings; len(rest) > 0; {
		first := rest[0]
		image := dump.Image{Path: first.path, Start: first.start, End: first.end}
		for _, m := range rest[1:min(len(rest), maxImageMappings)] {
			if m.path != first.path {
				break
			}
			image.End = m.end
		}
		parts := 1
		// A library inside an archive starts at some other offset, and has code from there on.
		if first.offset == 0 || r.mayExecute(first) {
			err := r.readHeader(&image)
			for parts < len(rest) && rest[parts].start > first.start && rest[parts].start < image.End {
				parts++
			}
			if errors.Is(err, elf.ErrNotELF) || err != nil && first.offset != 0 || !r.looksLoaded(rest[:parts]) {
				parts = 1
			} else {
				r.Images = append(r.Images, image)
			}
		}
		if parts == 1 && first.offset != 0 && r.mayExecute(first) {
			strays[first.path] = append(strays[first.path], dump.Copy{Start: first.start, End: first.end, Offset: first.offset})
		}
		rest = rest[parts:]
	}
	for i := range r.Images {
		r.Images[i].Copies = strays[r.Images[i].Path]
	}
}

// maxImageMappings bounds the look ahead from each mapping of a file that is mapped in thousands of pieces.
const maxImageMappings = 1024

func (r *reader) mayExecute(m mapping) bool {
	region := r.Memory.Region(m.start)
	return region != nil && region.Access&stdelf.PF_X != 0
}

// looksLoaded is false for a file that is mapped only to be read, as a
// debugger or an unwinder does with libraries.
func (r *reader) looksLoaded(parts []mapping) bool {
	for _, m := range parts {
		if region := r.Memory.Region(m.start); r.mayExecute(m) || region != nil && !region.AccessKnown && len(parts) > 1 {
			return true
		}
	}
	return false
}
