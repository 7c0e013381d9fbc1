package analysis

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// Needed returns the chosen dump and then every file that serves it, under
// distinct relative names by which a module without a build id finds them again.
func (s *Session) Needed(ctx context.Context) ([]intake.File, error) {
	r, err := s.Report(ctx, Lines)
	if err != nil {
		return nil, err
	}
	if s.process == nil {
		return nil, errors.New("only a core dump or a minidump can be packed")
	}
	// Variables may lead to split units that no frame lies in.
	if _, err := s.WithValues(ctx, r, func(*report.Thread, int) Values { return AllValues }); err != nil {
		return nil, err
	}
	files := []intake.File{{Name: "core", Data: s.dumpFile.Data}}
	names, packed := map[string]bool{}, map[*module.Binary]bool{}
	add := func(name string, data blob.Reader) {
		unique := path.Join("files", path.Clean("/"+name))
		for n := 2; names[unique]; n++ {
			unique = path.Join(fmt.Sprint("files-", n), path.Clean("/"+name))
		}
		names[unique] = true
		files = append(files, intake.File{Name: unique, Data: data})
	}
	for _, m := range s.crash.modules.Modules {
		for _, b := range m.Files() {
			if !packed[b] {
				packed[b] = true
				add(packedName(m, b), b.File.Data())
			}
		}
	}
	return files, nil
}

func packedName(m *module.Module, b *module.Binary) string {
	if b == m.Code && m.Path != "" {
		return m.Path
	}
	if b == m.Debug && m.Code != nil && b.BuildID == "" {
		link, _ := m.Code.File.DebugLink()
		return path.Join(path.Dir(b.Name), path.Base(link))
	}
	return path.Join(path.Dir(b.Name), plainName(b.Name))
}
