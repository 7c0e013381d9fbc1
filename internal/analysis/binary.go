package analysis

import (
	"context"
	"slices"

	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

// maxBinaries is how many files are described when there is no dump: a folder can hold thousands.
const maxBinaries = 20

// Binaries describes the first of the files given, with what lies at some
// addresses in each, and counts the others. A debug file goes with its binary.
// Given a GPU target, it describes the code objects for that instead.
func (s *Session) Binaries(ctx context.Context, target string, addresses []report.Addr) (described []report.Binary, others int, err error) {
	var code, debug []*module.Binary
	given := s.pool.Given()
	if target != "" {
		if given, err = gpuCode(given, target); err != nil {
			return nil, 0, err
		}
	}
	for _, b := range given {
		if b.HasCode() {
			code = append(code, b)
		} else {
			debug = append(debug, b)
		}
	}
	shown := map[*module.Binary]bool{}
	names := map[[2]string]bool{}
	for _, b := range slices.Concat(code, debug) {
		switch name := [2]string{b.Name, b.BuildID}; {
		case shown[b] || names[name]:
		case len(described) == maxBinaries:
			others++
		default:
			m := module.Alone(b, &s.pool)
			for _, file := range m.Files() {
				shown[file] = true
			}
			names[name] = true
			described = append(described, m.Binary(ctx, addresses))
		}
	}
	return described, others, ctx.Err()
}
