package compare_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// staged runs a script in a new directory that has a crash as core, r/bin/app and r/lib/libstock.so.
func staged(t *testing.T, crash crashtest.Crash, script string) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec",
		`mkdir -p r/bin r/lib; cp "$1" core; cp "$2" r/bin/app; cp "$3" r/lib/libstock.so; `+script,
		"sh", crash.Core, crash.Executable, crash.Libraries[0])
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

const (
	debScript = `mkdir r/DEBIAN; printf 'Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >r/DEBIAN/control; chmod 755 r/DEBIAN; `
	rpmScript = `ln r/bin/app r/bin/same; printf 'Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\nAutoReqProv: no\n%%description\n%%install\ncp -a %s/r %%{buildroot}/opt\n%%files\n/opt\n' "$PWD" >a.spec
		rpmbuild -bb --quiet -D "_topdir $PWD/top" -D "_dbpath $PWD/db" -D '__os_install_post %nil' -D 'debug_package %nil' a.spec; mv top/RPMS/*/*.rpm x`
	// apportScript lays the core out as apport does: each line is base64 of its own.
	apportScript = `{ printf 'ProblemType: Crash\nProcMaps:\n a\nCoreDump: base64\n'; gzip <core | split -b 1000 --filter='printf " "; base64 -w0; echo'; echo 'Signal: 11'; } >x`
)

func TestFilesAsPeopleHaveThem(t *testing.T) {
	crash := crashtest.Get(t, "gcc-O2", "library")
	want := reportOf(t, alone(t, crash.Files()...)...)
	for name, test := range map[string]struct{ tool, script, args string }{
		"tar":          {"tar", "tar cf x core r", "x"},
		"sparse tar":   {"tar", "truncate -s +9M core; tar czSf x core r", "x"},
		"pax sparse":   {"xz", "truncate -s +9M core; tar cJSf x --format=pax core r", "x"},
		"zip":          {"zip", "zip -qr x.zip core r", "x.zip"},
		"apk":          {"zip", "zip -0qr x.apk r", "core x.apk"},
		"nested":       {"zip", "zstd -q core r/bin/app --rm; tar czf r.tgz r; zip -q x.zip core.zst r.tgz", "x.zip"},
		"deb":          {"dpkg-deb", debScript + "dpkg-deb -Zxz -b r x", "x core"},
		"ddeb":         {"dpkg-deb", debScript + "dpkg-deb -Zzstd -b r x", "x core"},
		"rpm":          {"rpmbuild", rpmScript, "x core"},
		"apport":       {"gzip", apportScript, "x r"},
		"skippable":    {"pzstd", "pzstd -q core -o x", "x r"},
		"twice":        {"lz4", "lz4 -q core x", "x core r"},
		"renamed, zip": {"zip", "mv r/bin/app r/bin/a; for i in $(seq 300); do echo $i >r/$i; done; zip -qr x.zip r core", "x.zip"},
	} {
		t.Run(name, func(t *testing.T) {
			crashtest.Need(t, test.tool)
			t.Chdir(staged(t, crash, test.script))
			args := alone(t, strings.Fields(test.args)...)
			got := reportOf(t, args...)
			if diff := cmp.Diff(want.Threads, got.Threads); diff != "" || len(got.Notices) > 0 {
				t.Errorf("notices %v\n%s", got.Notices, diff)
			}
			if out := btfull(t, args...); strings.Contains(out.stderr, "--dump") {
				t.Errorf("one dump counts as several: %s", out.stderr)
			}
		})
	}
}

func TestCutArchiveGivesWhatItHolds(t *testing.T) {
	t.Chdir(staged(t, crashtest.Get(t, "gcc-O2", "library"), "head -c 300000 /dev/urandom >z; tar czf x core r z; truncate -s -1000 x"))
	requireText(t, btfull(t, alone(t, "x")...), 0, "x: the archive is cut off", "stock_each (")
}

func TestSeveralDumps(t *testing.T) {
	first, second := crashtest.Get(t, "gcc-O2", "library"), crashtest.Get(t, "gcc-O2", "abort")
	dir := t.TempDir()
	write(t, dir, "a", read(t, first.Core))
	write(t, dir, "b", read(t, second.Core))
	requireText(t, btfull(t, dir), 0, "2 dumps", "[shown]", "SIGABRT")
	requireText(t, btfull(t, dir, "--dump", "a"), 0, "stock_each")
	requireText(t, btfull(t, dir, "--dump", "c"), 1, "--dump c", "2 dumps")
}

func TestFolderOfMoreFilesThanDescriptors(t *testing.T) {
	dir := staged(t, crashtest.Get(t, "gcc-O2", "library"), "mv r/bin/app r/zz; mv core r/zy; seq 3000 | split -l1 -a3 - r/f")
	cmd := crashtest.Command(t.Context(), "sh", "-c", `ulimit -n 32; exec btfull --sysroot "$1/r/bin" "$1/r"`, "sh", dir)
	if out := string(must(cmd.CombinedOutput())(t)); !strings.Contains(out, " main (argc=") || strings.Contains(out, "r/f") {
		t.Error(out)
	}
}

func TestOnlyWhatTheCrashNeedsIsUnpacked(t *testing.T) {
	crashtest.Need(t, "zip", "zstd")
	crash := crashtest.Get(t, "gcc-O2", "library")
	other := crashtest.Get(t, "gcc-O0", "segfault")
	dir := staged(t, crash, fmt.Sprintf(`for f in %q %q; do { cat $f; head -c 8000000 /dev/urandom; } >r/$(basename $f).other; done
		zstd -q --rm r/core.other; zip -1qr x.zip r; tar cf x.tar r`, other.Core, other.Executable))
	for _, archive := range []string{"x.zip", "x.tar"} {
		session := analysis.NewSession(analysis.Options{})
		var files []intake.File
		for _, name := range []string{archive, "core"} {
			file := must(os.Open(filepath.Join(dir, name)))(t)
			t.Cleanup(func() { _ = file.Close() })
			files = append(files, intake.File{Name: name, Data: &countedFile{file: file, size: must(file.Stat())(t).Size()}})
		}
		must(session.Add(t.Context(), files))(t)
		r, read := must(session.Report(t.Context(), analysis.Lines))(t), files[0].Data.(*countedFile).read.Load()
		if !hasLinesOf(*r, "stock_each") || len(session.Dumps()) != 2 || read > 3<<20 {
			t.Errorf("%s: read %d of 16 MB, for %v and %+v", archive, read, session.Dumps(), r.Threads)
		}
	}
}

func TestPackGivesTheFullView(t *testing.T) {
	for _, build := range []string{"gcc-O2", "debuglink", "build-id", "thumb-O2"} {
		t.Run(build, func(t *testing.T) {
			crash := crashtest.Get(t, build, "library")
			archive := filepath.Join(t.TempDir(), "crash.tar.zst")
			if err := os.WriteFile(archive, nil, 0o644); err != nil {
				t.Fatal(err)
			}
			requireText(t, btfull(t, append([]string{"pack", "-o", archive}, crash.Args()...)...), 0, "process's memory")
			if mode := must(os.Stat(archive))(t).Mode(); mode != 0o600 {
				t.Errorf("mode %v", mode)
			}
			want, got := reportOf(t, crash.Args()...), reportOf(t, alone(t, archive)...)
			if diff := cmp.Diff(want.Threads, got.Threads); diff != "" || !hasLinesOf(got, "main") {
				t.Errorf("-files +pack:\n%s", diff)
			}
			if listed := must(exec.CommandContext(t.Context(), "tar", "tf", archive).Output())(t); strings.Count(string(listed), "\n") != 1+filesOf(want) {
				t.Errorf("want the core and %d files, got\n%s", filesOf(want), listed)
			}
			requireText(t, btfull(t, "pack", archive, "-o", archive), 1, "not replaced")
		})
	}
}

func filesOf(r report.Report) int {
	names := map[string]bool{}
	for _, m := range r.Modules {
		for _, name := range m.Files {
			names[name] = true
		}
	}
	return len(names)
}
