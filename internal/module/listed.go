package module

import (
	"cmp"
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

// Listed finds the files for a module that a text names, at the files' own addresses.
// Without a build id, only a file that the user gave is taken for it, by its name and,
// where the text names one, its architecture.
func Listed(listed *report.Module, arch string, pool *Pool) *Module {
	m := &Module{Name: listed.Name, Image: dump.Image{Path: cmp.Or(listed.Path, listed.Name), BuildID: listed.BuildID}}
	namesakes := pool.givenName(m.Path)
	if m.BuildID == "" {
		fits := func(b *Binary) bool {
			own := cpu.ForMachine(b.File.Machine, b.File.WordSize, b.File.Order)
			return arch == "" || own == nil || own.Name == arch
		}
		m.Code = cmp.Or(
			namesakes.first(func(b *Binary) bool { return fits(b) && b.HasCode() && b.HasDWARF() }),
			namesakes.first(func(b *Binary) bool { return fits(b) && b.HasCode() }),
			namesakes.first(func(b *Binary) bool { return fits(b) && b.HasDWARF() }))
		if strings.Contains(m.Path, "#offset=") {
			m.Code, m.alone = pool.codeObjectAt(m.Path), true
		}
		if m.Code == nil {
			return m
		}
		m.BuildID = m.Code.BuildID
	} else {
		m.Code = chain(pool.givenID(m.BuildID), pool.named(m.Path)).first(func(b *Binary) bool { return b.HasCode() && b.BuildID == m.BuildID })
	}
	m.matchDebug(pool)
	if m.Code == nil && m.Debug == nil {
		m.Refused = namesakes.first(func(*Binary) bool { return true })
	}
	return m
}
