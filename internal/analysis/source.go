package analysis

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

const (
	// sourceEndings are those of the languages that compile to what btfull reads.
	sourceEndings = " .c .h .cc .cp .cpp .cxx .c++ .hh .hpp .hxx .h++ .inc .inl .ipp .tcc .m .mm .cu .s .asm .rs .go .zig .d .hs .swift" +
		" .f .f90 .f95 .adb .ads .pas .nim .y .l .java .kt .js .py "
	// maxSourceSize is several times the largest amalgamations.
	maxSourceSize = 64 << 20
	// sourceContext is how many lines are shown on each side of a frame's.
	sourceContext = 4
	// namedRivals is how many of the files that fit equally well are named.
	namedRivals = 4
)

// sources holds the user's source files, unread until a frame asks for one.
type sources struct {
	byBase map[string][]intake.File
	// places has each file's index among those with its base name, by its whole name.
	places map[string]int
	// latest is the last report made. Its frames' files go into named when first needed.
	latest *report.Report
	named  map[string]bool
}

// keep takes a text file that is a source by its ending, or because a frame names it.
func (s *sources) keep(f intake.File) bool {
	f.Name = inflatedName(f.Name)
	base := path.Base(f.Name)
	if !hasEnding(base, sourceEndings) && !s.isNamed(base) {
		return false
	}
	if s.byBase == nil {
		s.byBase, s.places = map[string][]intake.File{}, map[string]int{}
	}
	if place, known := s.places[f.Name]; known {
		s.byBase[base][place] = f
	} else {
		s.places[f.Name], s.byBase[base] = len(s.byBase[base]), append(s.byBase[base], f)
	}
	return true
}

func (s *sources) isNamed(base string) bool {
	if s.latest != nil {
		s.named = map[string]bool{}
		for _, t := range s.latest.Threads {
			for i := range t.Frames {
				s.named[path.Base(t.Frames[i].File)] = true
			}
		}
		s.latest = nil
	}
	return s.named[base]
}

// closest returns the files whose names share the longest ending with a path.
func (s *sources) closest(wanted string) []intake.File {
	var best []intake.File
	parts, longest := strings.Split(wanted, "/"), 0
	for _, f := range s.byBase[path.Base(wanted)] {
		given, shared := strings.Split(f.Name, "/"), 0
		for shared < min(len(given), len(parts)) && given[len(given)-1-shared] == parts[len(parts)-1-shared] {
			shared++
		}
		if shared > longest {
			best, longest = nil, shared
		}
		if shared == longest {
			best = append(best, f)
		}
	}
	return best
}

// Source returns the lines around a frame of the latest report, or nil if no file has its name.
func (s *Session) Source(ctx context.Context, t *report.Thread, frame int) *report.Source {
	f := &t.Frames[frame]
	if f.File == "" || f.Line <= 0 {
		return nil
	}
	var checksum []byte
	if stack, err := s.live(ctx, t.Number); err == nil && frame < len(stack.places) {
		if source := stack.scriptSource(frame, sourceContext); source != nil {
			return source
		}
		at := stack.places[frame]
		if scope := stack.calls[at.site][at.call].Scope; scope != nil {
			checksum = scope.SourceMD5()
		}
	}
	return s.sources.around(path.Join(f.Dir, f.File), f.Line, checksum)
}

func (s *sources) around(wanted string, line int, checksum []byte) *report.Source {
	files := s.closest(wanted)
	if len(files) == 0 {
		return nil
	}
	if checksum != nil {
		// The checksum is better evidence than any name.
		for _, f := range slices.Concat(files, s.byBase[path.Base(wanted)]) {
			if text, err := readSource(f); err == nil && hasChecksum(f, text, checksum) {
				return excerpt(f, text, line, true)
			}
		}
	}
	text, err := readSource(files[0])
	differs := func(f intake.File) bool {
		other, _ := readSource(f)
		return !bytes.Equal(other, text)
	}
	switch {
	case err != nil:
		return &report.Source{Problem: files[0].Name + " cannot be read: " + err.Error() + "."}
	case checksum != nil:
		return &report.Source{Problem: files[0].Name + " is not the file that was compiled: its MD5 differs. Add the version that was built."}
	case slices.ContainsFunc(files[1:], differs):
		var names []string
		for _, f := range files[:min(len(files), namedRivals)] {
			names = append(names, f.Name)
		}
		return &report.Source{Problem: fmt.Sprintf("%d files fit this path equally well, among them %s. Add the right one with more of its folders.",
			len(files), strings.Join(names, ", "))}
	}
	return excerpt(files[0], text, line, false)
}

func readSource(f intake.File) ([]byte, error) {
	if f.Data.Size() > maxSourceSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSourceSize>>20)
	}
	text, err := io.ReadAll(intake.Text(f))
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// hasChecksum also accepts a file that a checkout on Windows gave other line ends.
func hasChecksum(f intake.File, text, checksum []byte) bool {
	if sum := md5.Sum(text); bytes.Equal(sum[:], checksum) {
		return true
	}
	sum := md5.New()
	_, err := io.Copy(sum, io.NewSectionReader(f.Data, 0, f.Data.Size()))
	return err == nil && bytes.Equal(sum.Sum(nil), checksum)
}

func excerpt(f intake.File, text []byte, line int, verified bool) *report.Source {
	source := &report.Source{File: f.Name, First: max(line-sourceContext, 1), Verified: verified}
	number := 0
	for content := range bytes.Lines(text) {
		number++
		if number-sourceContext > line {
			break
		}
		if number >= source.First {
			source.Lines = append(source.Lines, strings.TrimSuffix(string(content), "\n"))
		}
	}
	if number < line {
		return &report.Source{Problem: fmt.Sprintf("%s is not the file that was compiled: it has no line %d.", f.Name, line)}
	}
	return source
}
