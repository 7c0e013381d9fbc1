package report

import (
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"unicode"
)

// MaxLookups is how many addresses are looked up at once.
const MaxLookups = 10_000

// Binary describes an executable, library or debug file that came with no dump.
type Binary struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Arch    string `json:"arch"`
	BuildID string `json:"buildId,omitempty"`
	// Contents lists the file's own tables. Has also counts what DebugFiles add.
	Contents   []string `json:"contents,omitempty"`
	Has        Content  `json:"has"`
	DebugLink  string   `json:"debugLink,omitempty"`
	DebugFiles []string `json:"debugFiles,omitempty"`
	Package    string   `json:"package,omitempty"`
	Lookups    []Lookup `json:"lookups,omitempty"`
	// Targets are the GPUs that the file has code for.
	Targets []string `json:"targets,omitempty"`
	Kernels []Kernel `json:"kernels,omitempty"`
	// Problem says what part of the file cannot be read.
	Problem string `json:"problem,omitempty"`
}

// Kernel is an entry point of GPU code. It has an address only in a code object.
type Kernel struct {
	Name    string `json:"name"`
	Address Addr   `json:"address,omitempty"`
}

// maxListedKernels is how many kernels a description names. JSON has them all.
const maxListedKernels = 50

// Lookup is what lies at one of a file's addresses.
type Lookup struct {
	Address Addr `json:"address"`
	// Frames has the innermost inlined call first, and is empty outside the file.
	Frames []Frame `json:"frames"`
}

// Fact is one row of a description.
type Fact struct{ Title, Text string }

// Facts returns what is known about the file, in the order to show it.
func (b *Binary) Facts() []Fact {
	var facts []Fact
	for _, fact := range []Fact{
		{"kind", b.Kind}, {"architecture", b.Arch}, {"build id", b.BuildID}, {"has", strings.Join(b.Contents, ", ")},
		{"debuglink", b.DebugLink}, {"debug file", strings.Join(b.DebugFiles, ", ")}, {"package", b.Package},
		{"problem", b.Problem}, {"GPU targets", strings.Join(b.Targets, ", ")},
	} {
		if fact.Text != "" {
			facts = append(facts, fact)
		}
	}
	for i, kernel := range b.Kernels {
		if i == maxListedKernels {
			return append(facts, Fact{"kernel", fmt.Sprintf("and %d more", len(b.Kernels)-i)})
		}
		if kernel.Address != 0 {
			kernel.Name += " at " + kernel.Address.String()
		}
		facts = append(facts, Fact{"kernel", kernel.Name})
	}
	return facts
}

// Lines returns a line for each call at the address.
func (l *Lookup) Lines() []string {
	if len(l.Frames) == 0 {
		return []string{"outside this file: subtract the address that it was loaded at"}
	}
	lines := make([]string, len(l.Frames))
	for i, f := range l.Frames {
		lines[i] = f.Function
		if f.Function == "" {
			lines[i] = "??"
		}
		if f.File != "" {
			lines[i] += " at " + path.Join(f.Dir, f.File) + ":" + strconv.Itoa(f.Line)
		}
		if i > 0 {
			lines[i] = "inlined into " + lines[i]
		}
	}
	return lines
}

// WriteText prints the description, and then each address.
func (b *Binary) WriteText(w io.Writer) error {
	var text strings.Builder
	text.WriteString(Printable(b.Name) + "\n")
	for _, fact := range b.Facts() {
		fmt.Fprintf(&text, "  %-13s %s\n", fact.Title, Printable(fact.Text))
	}
	for _, lookup := range b.Lookups {
		label := lookup.Address.String()
		for _, line := range lookup.Lines() {
			fmt.Fprintf(&text, "%-15s %s\n", label, Printable(line))
			label = ""
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// ParseAddresses reads hex numbers, with or without 0x, between spaces or commas.
func ParseAddresses(text string) ([]Addr, error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(words) > MaxLookups {
		return nil, fmt.Errorf("more than the limit of %d addresses", MaxLookups)
	}
	addresses := make([]Addr, len(words))
	for i, word := range words {
		addr, ok := ParseAddr(word)
		if !ok {
			return nil, fmt.Errorf("%.40q is not a hex address, such as 0x1234", word)
		}
		addresses[i] = addr
	}
	return addresses, nil
}
