package module

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/btfull/btfull/internal/report"
)

const (
	// maxPackageNote is several times what distributions write.
	maxPackageNote = 4096
	// maxIDDigits is the longest build id that debuginfod takes.
	maxIDDigits = 128
)

// Package names the distribution's package that the module came from, or is "".
func (m *Module) Package() string {
	var note []byte
	if b := cmp.Or(m.Code, m.Debug); b != nil && b.File != m.InMemory {
		note = b.File.PackageNote()
	} else if m.InMemory != nil {
		note = m.InMemory.LoadedPackageNote()
	}
	var p struct{ Name, Version, Architecture, OS, OSVersion string }
	if len(note) > maxPackageNote || json.Unmarshal(note, &p) != nil || p.Name == "" {
		return ""
	}
	return strings.Join(strings.Fields(strings.Join([]string{p.Name, p.Version, p.Architecture, p.OS, p.OSVersion}, " ")), " ")
}

// missingSupplement returns the id of the dwz file that the module's debug information lacks, or "".
func (m *Module) missingSupplement() string {
	if m.Debug == nil || m.Supplement != nil {
		return ""
	}
	_, id := m.Debug.File.SupplementLink()
	return id
}

// Wanted returns the files that would improve the module. Each may make the next needless.
func (m *Module) Wanted() []report.Want {
	var wanted []report.Want
	want := func(kind report.FileKind, id string) {
		if id != "" && m.Breakpad == nil && len(id) <= maxIDDigits {
			wanted = append(wanted, report.Want{Module: m.Name, Kind: kind, BuildID: id})
		}
	}
	if m.Code == nil {
		want(report.Executable, m.BuildID)
	}
	if !m.HasDWARF() {
		want(report.DebugInfo, m.BuildID)
	}
	want(report.DebugInfo, m.missingSupplement())
	return wanted
}
