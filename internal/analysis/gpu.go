package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
)

var errGPUCore = errors.New("an AMD GPU core dump, whose waves btfull does not unwind: open it in ROCgdb. " +
	"btfull reads the host's core and the output of ROCm's debug agent")

// addBundle takes each code object of an offload bundle as a file of its own.
func (s *Session) addBundle(f intake.File) (what string, err error) {
	objects, err := module.CodeObjects(f.Name, f.Data, 0, s.inflater.Section)
	objects = slices.DeleteFunc(objects, func(o module.CodeObject) bool { return o.Open() == nil })
	if err != nil || len(objects) == 0 {
		return "", cmp.Or(err, errors.New("an offload bundle with no AMD GPU code objects in it"))
	}
	for _, o := range objects {
		s.pool.Add(o.Open())
	}
	return "offload bundle", nil
}

// gpuCode returns the code for a target among and inside some files. "gfx90a" stands for "gfx90a:xnack+" too.
func gpuCode(files []*module.Binary, target string) ([]*module.Binary, error) {
	var code []*module.Binary
	is := func(id string) bool { return strings.HasPrefix(id+":", target+":") }
	for _, b := range files {
		if is(b.File.GPUTarget()) {
			code = append(code, b)
		}
		objects, _ := b.CodeObjects() // the file's description says what is wrong
		for _, o := range objects {
			if is(o.Target) && o.Open() != nil {
				code = append(code, o.Open())
			}
		}
	}
	if len(code) == 0 {
		return nil, fmt.Errorf("%w %.40q", ErrNoTarget, target)
	}
	return code, nil
}

// ErrNoTarget means that a GPU target was asked for in vain.
var ErrNoTarget = errors.New("none of the files has code for the GPU target")

// usesFile reports whether a file, or a code object inside it, is among some.
func usesFile(files []string, name string) bool {
	return slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file+"#", name+"#") })
}
