package module

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/elf/offload"
	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/mangle"
	"github.com/btfull/btfull/internal/report"
)

// CodeObject is the GPU code for one target inside another file.
type CodeObject struct {
	offload.Entry
	// Open returns nil if the code is not ELF, as bitcode is not.
	Open func() *Binary
}

// CodeObjects lists what is in the bundles that lie at an offset of a named file.
// Each is named as ROCm's tools name it: app#offset=4096&size=9120.
func CodeObjects(name string, bundles blob.Reader, offset int64, inflate func(elf.Compressed) blob.Reader) ([]CodeObject, error) {
	entries, err := offload.Read(bundles, inflate)
	objects := make([]CodeObject, len(entries))
	for i, entry := range entries {
		place := fmt.Sprintf("#offset=%d&size=%d", offset+entry.Offset, entry.Data.Size())
		if entry.Offset == 0 {
			place = fmt.Sprintf("#object=%d&size=%d", i+1, entry.Data.Size())
		}
		objects[i] = CodeObject{entry, sync.OnceValue(func() *Binary {
			f, err := elf.Open(entry.Data, entry.Data.Size())
			if err != nil {
				return nil
			}
			f.Inflate = inflate
			return NewBinary(name+place, f)
		})}
	}
	return objects, err
}

func (b *Binary) readCodeObjects() ([]CodeObject, error) {
	bundles := b.File.SectionData(offload.Section)
	if bundles == nil {
		return nil, nil
	}
	return CodeObjects(b.Name, bundles, int64(b.File.Section(offload.Section).Offset), b.File.Inflated)
}

// codeObjectAt finds what ROCm calls PATH#offset=N&size=N. Code that was loaded
// from memory, or saved to a file of its own, is known only by its size, if no other has that.
func (p *Pool) codeObjectAt(uri string) *Binary {
	_, size, _ := strings.Cut(uri, "&size=")
	file, _, _ := strings.Cut(uri, "#")
	p.givenName(file).first(func(*Binary) bool { return false }) // opens it, if it is in an archive
	var sameSize []*Binary
	for _, b := range slices.Backward(p.given) {
		if b.File.GPUTarget() != "" && fmt.Sprint(b.File.Data().Size()) == size {
			sameSize = append(sameSize, b)
		}
		objects, _ := b.CodeObjects()
		for _, o := range objects {
			if fmt.Sprint(o.Data.Size()) == size && o.Open() != nil {
				sameSize = append(sameSize, o.Open())
			}
		}
	}
	if named := among(sameSize).first(func(b *Binary) bool { return path.Base(b.Name) == path.Base(uri) }); named != nil || len(sameSize) != 1 {
		return named
	}
	return sameSize[0]
}

// describeGPUCode adds the targets, and the kernels of the file itself or else of its first target.
func (b *Binary) describeGPUCode(r *report.Binary) {
	addKernels := func(code *Binary) {
		for _, kernel := range code.Symbols().Kernels() {
			r.Kernels = append(r.Kernels, report.Kernel{Name: mangle.Demangle(kernel.Name)})
			if code == b {
				r.Kernels[len(r.Kernels)-1].Address = report.Addr(kernel.Addr)
			}
		}
	}
	if target := b.File.GPUTarget(); target != "" {
		r.Arch, r.Targets = "AMD GPU", []string{target}
		addKernels(b)
	}
	objects, err := b.CodeObjects()
	if err != nil {
		r.Problem = "some GPU code cannot be read: " + err.Error()
	}
	seen := map[string]bool{}
	for _, o := range objects {
		if !seen[o.Target] {
			seen[o.Target], r.Targets = true, append(r.Targets, o.Target)
		}
		if o.Target == objects[0].Target && o.Open() != nil {
			addKernels(o.Open())
		}
	}
}
