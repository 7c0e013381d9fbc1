package core

import (
	stdelf "debug/elf"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	maxLibraries = 1 << 16
	maxPath      = 4096
	// maxLoaderSize is how far past the loader's start its variables are sought.
	maxLoaderSize = 4 << 20
)

// imagesFromLinkMap asks the dynamic loader's own list, in a core that names no files.
func (r *reader) imagesFromLinkMap() {
	program := r.Memory.Region(cpu.Addr(r.aux[auxProgramHeaders]))
	code := r.Memory.Region(cpu.Addr(r.aux[auxEntry]))
	if program == nil || code == nil {
		return
	}
	name := dump.String(r.Memory, cpu.Addr(r.aux[auxExecName]), maxPath)
	if name == "" {
		name = r.Program
	}
	r.addImage(dump.Image{Path: name, Start: program.Start, End: code.End})

	memory := cpu.NewReader(r.Arch, r.Memory)
	seen := map[cpu.Addr]bool{}
	for link := r.findLinkMap(memory); link != 0 && !seen[link] && len(seen) < maxLibraries; {
		seen[link] = true
		fields, ok := readWords(memory, link, 4)
		if !ok {
			break
		}
		bias, name, dynamic := fields[0], fields[1], fields[2]
		link = fields[3]
		data := r.Memory.Region(dynamic)
		switch {
		case data == nil || bias == cpu.Addr(r.aux[auxVDSO]) && bias != 0:
		case len(seen) == 1:
			r.Images[0].Dynamic, r.Images[0].End = dynamic, max(r.Images[0].End, data.End)
		default:
			r.addImage(dump.Image{Path: dump.String(r.Memory, name, maxPath), Start: bias, End: data.End, Dynamic: dynamic})
		}
	}
}

func (r *reader) addImage(image dump.Image) {
	_ = r.readHeader(&image) // qemu leaves out a header that shares its segment with code
	r.Images = append(r.Images, image)
}

// findLinkMap searches the loader's variables for its r_debug, which holds the
// loader's own address. Unlike DT_DEBUG, this works without the executable.
func (r *reader) findLinkMap(memory *cpu.Reader) cpu.Addr {
	loader := cpu.Addr(r.aux[auxLoader])
	if loader == 0 {
		return 0
	}
	for _, region := range r.Memory.From(loader) {
		if region.Access&stdelf.PF_R == 0 || region.Access&stdelf.PF_X != 0 {
			continue
		}
		for at := max(region.Start, loader); at < region.End && at-loader < maxLoaderSize; at += r.Arch.Words(1) {
			if word, err := memory.Word(at); err != nil {
				break
			} else if cpu.Addr(word) != loader {
				continue
			}
			// r_version, r_map, r_brk and r_state come before r_ldbase.
			debug, ok := readWords(memory, at+r.Arch.Words(-4), 4)
			if !ok || debug[2]-loader >= maxLoaderSize {
				continue
			}
			if head, ok := readWords(memory, debug[1], 5); ok && head[4] == 0 && r.Memory.Region(head[2]) != nil {
				return debug[1]
			}
		}
	}
	return 0
}

func readWords(memory *cpu.Reader, addr cpu.Addr, count int) ([]cpu.Addr, bool) {
	words := make([]cpu.Addr, count)
	for i := range words {
		word, err := memory.Word(addr + memory.Words(i))
		if err != nil {
			return nil, false
		}
		words[i] = cpu.Addr(word)
	}
	return words, true
}
