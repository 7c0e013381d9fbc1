package analysis

import (
	"bytes"
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
)

const (
	// fewMembers is the most files of a folder or archive whose heads are all read at once.
	fewMembers = 256
	// inertEndings are not searched among many files, as no program or dump has them.
	inertEndings = " .html .css .ts .map .md .rst .pyc .pyi .rb .pl .pm .php .class .png .jpg .svg .gif .ttf .woff2 .mo .po .xml .yaml .yml .o .a .d "
	// textEndings are taken at their word among many files, so a search for binaries passes them by.
	textEndings = " .txt .log .json .csv .toml .cmake .make .ninja .sh "
)

// shelf holds the files of folders and archives until the crash needs them.
type shelf struct {
	// byKey files them under their names and, once their heads are read, their build ids.
	byKey map[string][]*member
	// unseen have not been read at all. Costly ones tell what they hold only when
	// unpacked. Texts are read only while there is no crash.
	unseen, costly, texts []*member
	// sought is the keys that were asked for, and found counts what turned up since.
	sought map[string]bool
	found  int
	// binaries came from here, and get no notice for being of no use.
	binaries map[*module.Binary]bool
	// problems were met after Add had returned.
	problems []report.Notice
	// ctx is that of the call in progress, as the pool's look-ups carry none.
	ctx context.Context
}

type member struct {
	file intake.File
	// crowded marks one of more than fewMembers. Seen means that its head was
	// read, and taken that it was opened or ruled out.
	crowded, seen, taken bool
}

func newShelf() shelf {
	return shelf{byKey: map[string][]*member{}, sought: map[string]bool{}, binaries: map[*module.Binary]bool{}, ctx: context.Background()}
}

func (sh *shelf) file(m *member, key string) {
	sh.byKey[key] = append(sh.byKey[key], m)
	if sh.sought[key] {
		sh.found++
	}
}

// buildIDHint finds a build id note in an ELF file's head, where linkers put it.
// The id is checked when the file is opened.
func buildIDHint(head []byte) string {
	const typeAndOwner, sizeField = "\x03\x00\x00\x00GNU\x00", 4
	at := bytes.Index(head, []byte(typeAndOwner))
	if at < sizeField {
		return ""
	}
	id := head[at+len(typeAndOwner):]
	return hex.EncodeToString(id[:min(len(id), int(head[at-sizeField]))])
}

// shelve takes the files of folders or of an archive. Of many, it reads only those named like dumps.
func (s *Session) shelve(ctx context.Context, files []intake.File, added *Added) {
	var now []*member
	for _, f := range files {
		m := &member{file: f, crowded: len(files) > fewMembers}
		for _, name := range append(libraryNames(f.Name), f.Aliases...) {
			s.shelf.file(m, keyOf(name))
		}
		isSource := !namedCompressed(f.Name) && hasEnding(f.Name, sourceEndings) && s.sources.keep(f)
		switch {
		case m.crowded && (isSource || hasEnding(f.Name, inertEndings) || strings.Contains("/"+f.Name, "/.git/")):
		case m.crowded && !namedLikeDump(f.Name) && hasEnding(f.Name, textEndings):
			s.shelf.texts = append(s.shelf.texts, m)
		case m.crowded && !namedLikeDump(f.Name):
			s.shelf.unseen = append(s.shelf.unseen, m)
		default:
			now = append(now, m)
		}
	}
	s.look(ctx, now, added)
}

// look reads the heads of members, and takes those that are dumps or cost nothing more.
func (s *Session) look(ctx context.Context, members []*member, added *Added) {
	done := 0
	for batch := range slices.Chunk(members, fewMembers) {
		s.progress("Looking through files", int64(done), int64(len(members)))
		done += len(batch)
		var files []intake.File
		for _, m := range batch {
			if !m.seen {
				files = append(files, m.file)
			}
		}
		intake.PrefetchHeads(files)
		for _, m := range batch {
			if !m.seen && ctx.Err() == nil {
				s.triage(ctx, m, added)
			}
		}
	}
}

// triage decides by a member's head whether it is opened now, later or never.
func (s *Session) triage(ctx context.Context, m *member, added *Added) {
	m.seen = true
	head, compressed, err := intake.Head(m.file, intake.HeadSize)
	kind, id := formatOf(head).kind, buildIDHint(head)
	switch {
	case err != nil && namedLikeDump(m.file.Name), kind == dumpKind, kind == textKind && namedLikeAndroidTrace(plainName(m.file.Name)),
		kind == textKind && compressed && namedCompressed(m.file.Name) && hasEnding(m.file.Name, sourceEndings):
		s.take(ctx, m, added)
	case err != nil, kind == uselessKind, kind == textKind && bytes.Count(head, []byte{0}) > len(head)/2:
		m.taken, m.file = true, intake.File{}
	case kind == textKind:
		if !compressed {
			s.sources.keep(m.file)
		}
		s.shelf.texts = append(s.shelf.texts, m)
	case kind == symbolsKind && id != "" && (compressed || m.crowded):
		s.shelf.file(m, id)
		s.shelf.file(m, "")
	case kind == archiveKind || compressed:
		s.shelf.costly = append(s.shelf.costly, m)
	default:
		s.take(ctx, m, added)
	}
}

// take opens a member. Only a dump or an archive gets a notice.
func (s *Session) take(ctx context.Context, m *member, added *Added) {
	if m.taken {
		return
	}
	m.seen, m.taken = true, true
	head, _, _ := intake.Head(m.file, intake.HeadSize)
	crashes := len(s.candidates)
	what, err := s.add(ctx, m.file, added)
	switch kind := formatOf(head).kind; {
	case ctx.Err() != nil:
		m.taken = false
	case err != nil && (kind == dumpKind || kind == archiveKind || kind == symbolsKind && s.shelf.sought[buildIDHint(head)] || head == nil):
		added.note(m.file.Name, what, err)
	case err == nil && len(s.candidates) > crashes:
		added.note(m.file.Name, what, nil)
	case err == nil && kind == symbolsKind:
		s.shelf.found++
	}
}

// aside runs a search for files, which must not change which crash is shown.
func (s *Session) aside(search func(*Added)) {
	chosen, crash := s.candidate, s.crash
	var added Added
	search(&added)
	s.candidate, s.crash = chosen, crash
	s.shelf.problems = append(s.shelf.problems, added.Refused...)
}

// seek opens the members filed under a name or a build id. It is the pool's Seek.
func (s *Session) seek(key string) {
	s.shelf.sought[key] = true
	if members := s.shelf.byKey[key]; len(members) > 0 {
		s.aside(func(added *Added) {
			for _, m := range members {
				s.take(s.shelf.ctx, m, added)
			}
		})
	}
}

// seekByName looks at the members that are named like the modules of the process.
func (s *Session) seekByName(ctx context.Context) {
	for _, image := range s.process.Images {
		s.aside(func(added *Added) { s.look(ctx, s.shelf.byKey[path.Base(image.Path)], added) })
		s.seek(symbolFileKey(image.Path))
	}
}

// search goes on through the shelf, twice as far in each round, and reports whether any of it was left.
func (s *Session) search(ctx context.Context, round int, withTexts bool, added *Added) bool {
	sh := &s.shelf
	// A queue is cut only after the work, so that a cancelled search loses nothing.
	step := func(queue *[]*member, n int, work func([]*member)) bool {
		n = min(n<<min(round, 16), len(*queue))
		work((*queue)[:n])
		if ctx.Err() == nil {
			*queue = (*queue)[n:]
		}
		return n > 0
	}
	takeAll := func(members []*member) {
		for _, m := range members {
			if ctx.Err() == nil {
				s.take(ctx, m, added)
			}
		}
	}
	return step(&sh.unseen, fewMembers, func(members []*member) { s.look(ctx, members, added) }) ||
		step(&sh.costly, 1, takeAll) || withTexts && step(&sh.texts, fewMembers, takeAll)
}

// searching calls describe until nothing on a stack lacks a file, or the shelf holds no more.
func (s *Session) searching(ctx context.Context, detail Detail) (*report.Report, error) {
	s.shelf.ctx = ctx
	defer func() { s.shelf.ctx = context.Background() }()
	for round := 0; ; {
		r, err := s.describe(ctx, detail)
		if ctx.Err() != nil {
			s.forget() // It may lack a file whose unpacking was cancelled.
			return nil, ctx.Err()
		}
		if err != nil || s.opened != nil && s.pasted == nil || !lacksFiles(r, detail) {
			return r, err
		}
		found, problems, more := s.shelf.found, len(s.shelf.problems), true
		for ; more && found == s.shelf.found && ctx.Err() == nil; round++ {
			s.aside(func(added *Added) { more = s.search(ctx, round, false, added) })
		}
		if found != s.shelf.found {
			s.forget()
		} else if problems == len(s.shelf.problems) {
			return r, ctx.Err()
		}
	}
}

// forget drops what was worked out from the files so far.
func (s *Session) forget() {
	s.crash = nil
	if s.pasted != nil {
		s.pasted.done = nil
	}
}

func lacksFiles(r *report.Report, detail Detail) bool {
	lacking := map[string]bool{}
	for _, m := range r.Modules {
		lacksFile := m.LacksFile() || detail >= Lines && m.MissingSupplement != ""
		if m.Main && lacksFile {
			return true
		}
		// The first frames wait for no library: libc is missing from most folders.
		lacking[m.Name] = detail >= Lines && (lacksFile || m.Has != report.HasLines)
	}
	return slices.ContainsFunc(r.Threads, func(t report.Thread) bool {
		return slices.ContainsFunc(t.Frames, func(f report.Frame) bool { return lacking[f.Module] })
	})
}

// namedBinaries returns those that the user gave one by one.
func (s *Session) namedBinaries() []*module.Binary {
	return slices.DeleteFunc(slices.Clone(s.pool.Given()), func(b *module.Binary) bool { return s.shelf.binaries[b] })
}
