package analysis_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/analysis"
	"github.com/btfull/btfull/internal/crashtest"
	"github.com/btfull/btfull/internal/intake"
	"github.com/btfull/btfull/internal/report"
)

// Each call ends its line, so a look-up after the call, or before it, gives another.
const androidSource = `void fail(int);
static inline __attribute__((always_inline)) void check(int n) {
  fail(n);
  fail(n + 1);
}
static inline __attribute__((always_inline)) void price(int n) {
  check(n);
  fail(7);
}
int total(int n, void (*hook)(void)) {
  price(n);
  hook();
  hook();
  return n;
}
`

// androidLibrary is a library, with the pcs that a tombstone would give for its calls and what llvm-symbolizer says of them.
type androidLibrary struct {
	abi, buildID string
	data         []byte
	pcs          []uint64
	want         []string
}

func buildAndroidLibrary(t *testing.T, abi, target string, flags ...string) androidLibrary {
	t.Helper()
	crashtest.Need(t, "clang", "ld.lld", "llvm-objdump", "llvm-symbolizer")
	dir, l := t.TempDir(), androidLibrary{abi: abi}
	run := func(input string, argv ...string) string {
		command := crashtest.Command(t.Context(), argv...)
		command.Dir, command.Stdin = dir, strings.NewReader(input)
		out, err := command.Output()
		if err != nil {
			t.Fatal(argv, err)
		}
		return string(out)
	}
	run(androidSource, append([]string{"clang", "--target=" + target, "-O2", "-g", "-fPIC", "-shared", "-nostdlib", "-fuse-ld=lld",
		"-Wl,--build-id=sha1,-soname,libshop.so", "-o", "libshop.so", "-xc", "-"}, flags...)...)
	l.data, _ = os.ReadFile(filepath.Join(dir, "libshop.so"))
	l.buildID, _ = crashtest.BuildID(filepath.Join(dir, "libshop.so"))
	code := run("", "llvm-objdump", "-d", "-j.text", "--no-show-raw-insn", "libshop.so")
	for _, call := range regexp.MustCompile(`(?m)^ *(\w+):\s+bl[xr]?\s`).FindAllStringSubmatch(code, -1) {
		// libunwindstack takes the call's size off the return address, and leaves Thumb's low bit.
		pc, _ := strconv.ParseUint(call[1], 16, 64)
		if slices.Contains(flags, "-mthumb") {
			pc |= 1
		}
		l.pcs = append(l.pcs, pc)
		var answers []struct {
			Symbol []struct {
				FunctionName string
				Line         int
			}
		}
		if err := json.Unmarshal([]byte(run("", "llvm-symbolizer", "--output-style=JSON", "-e", "libshop.so", fmt.Sprintf("%#x", pc))), &answers); err != nil {
			t.Fatal(err)
		}
		for _, s := range answers[0].Symbol {
			l.want = append(l.want, fmt.Sprint(s.FunctionName, ":", s.Line))
		}
	}
	if want := "check:3 price:7 total:11 check:4 price:7 total:11 price:8 total:11 total:12 total:13"; strings.Join(l.want, " ") != want {
		t.Fatalf("llvm-symbolizer gives %v, want %s", l.want, want)
	}
	return l
}

// tombstone has a frame for each call, with this after its pc.
func (l androidLibrary) tombstone(where string) intake.File {
	text := "*** *** *** *** ***\nABI: '" + l.abi + "'\npid: 1, tid: 1, name: shop  >>> shop <<<\nbacktrace:\n"
	for i, pc := range l.pcs {
		text += fmt.Sprintf("  #%02d pc %08x  %s\n", i, pc, where)
	}
	return memoryFile("tombstone_00", []byte(text))
}

func memoryFile(name string, data []byte) intake.File {
	return intake.File{Name: name, Data: bytes.NewReader(data)}
}

// zipOf stores an APK's members, as Android needs of libraries that it maps, and deflates others.
func zipOf(t *testing.T, name string, members ...intake.File) intake.File {
	t.Helper()
	var out bytes.Buffer
	archive, method := zip.NewWriter(&out), zip.Deflate
	if strings.HasSuffix(name, ".apk") {
		method = zip.Store
	}
	for _, member := range members {
		data := make([]byte, member.Data.Size())
		_, _ = member.Data.ReadAt(data, 0)
		w, err := archive.CreateHeader(&zip.FileHeader{Name: member.Name, Method: method})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(data)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return memoryFile(name, out.Bytes())
}

func reportOn(t *testing.T, files ...intake.File) (*analysis.Session, *report.Report) {
	t.Helper()
	s := analysis.NewSession(analysis.Options{})
	if added, err := s.Add(t.Context(), files); err != nil || len(added.Refused) > 0 {
		t.Fatal(added, err)
	}
	r, err := s.Report(t.Context(), analysis.Lines)
	if err != nil {
		t.Fatal(err)
	}
	return s, r
}

func TestTombstoneLinesAreLLVMs(t *testing.T) {
	arm64 := buildAndroidLibrary(t, "arm64", "aarch64-linux-android24")
	thumb := buildAndroidLibrary(t, "arm", "armv7a-linux-androideabi24", "-mthumb")
	shifted := buildAndroidLibrary(t, "arm", "armv7a-linux-androideabi24", "-marm", "-Wl,--image-base=0x10000")
	for name, l := range map[string]androidLibrary{"arm64": arm64, "thumb": thumb, "shifted": shifted} {
		other := map[string]androidLibrary{"arm64": thumb, "arm": arm64}[l.abi]
		// The right file lies between two of another ABI, so that no order picks it by chance.
		abis := func(suffix string) []intake.File {
			return []intake.File{
				memoryFile("lib/a/libshop.so"+suffix, other.data), memoryFile("lib/b/libshop.so"+suffix, l.data), memoryFile("lib/c/libshop.so"+suffix, other.data),
			}
		}
		folder := abis("")
		for i := range folder {
			folder[i].Member = true
		}
		apk := zipOf(t, "app.apk", abis("")...)
		apkData := make([]byte, apk.Data.Size())
		_, _ = apk.Data.ReadAt(apkData, 0)
		id, offset := " (BuildId: "+l.buildID+")", fmt.Sprintf(" (offset %#x)", bytes.Index(apkData, l.data))
		for way, files := range map[string][]intake.File{
			"by id":               {l.tombstone("/data/app/libshop.so" + id), memoryFile("renamed", l.data)},
			"by name":             append(abis(""), l.tombstone("/data/app/libshop.so")),
			"folder by name":      append(folder, l.tombstone("/data/app/libshop.so")),
			"symbols zip":         {l.tombstone("/data/app/base.apk!libshop.so" + offset + id), zipOf(t, "native-debug-symbols.zip", abis(".dbg")...)},
			"symbols zip by name": {l.tombstone("/data/app/libshop.so"), zipOf(t, "native-debug-symbols.zip", abis(".dbg")...)},
			"APK by name":         {l.tombstone("/data/app/base.apk!libshop.so" + offset), apk},
			"APK by id":           {l.tombstone("/data/app/base.apk" + offset + id), apk},
			"APK by offset":       {l.tombstone("/data/app/base.apk" + offset), apk},
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				_, r := reportOn(t, files...)
				var got []string
				for _, f := range r.Threads[0].Frames {
					got = append(got, fmt.Sprint(f.Function, ":", f.Line))
				}
				if diff := cmp.Diff(l.want, got); diff != "" {
					t.Error(got, r.Notices)
				}
			})
		}
	}
	_, r := reportOn(t, thumb.tombstone("/data/app/libshop.so (BuildId: "+thumb.buildID+")"), memoryFile("libshop.so", shifted.data))
	if r.Modules[0].Has != report.HasWrongBuild || r.Threads[0].Frames[0].Function != "" {
		t.Errorf("another build was used: %+v", r)
	}
}

func TestBugReportOffersItsTombstonesAndANRs(t *testing.T) {
	member := func(name, source string) intake.File {
		f, _ := fileOf("../trace/testdata/android-" + source + ".txt")
		f.Name = name
		return f
	}
	s, _ := reportOn(t, zipOf(t, "bugreport.zip", memoryFile("version.txt", []byte("2.0")),
		member("FS/data/anr/anr_2026-01-20", "anr"), member("FS/data/tombstones/tombstone_00", "mte"), member("FS/data/tombstones/tombstone_01", "play")))
	var threads []int
	for i := range s.Dumps() {
		if err := s.Choose(i); err != nil {
			t.Fatal(err)
		}
		r, err := s.Report(t.Context(), analysis.Lines)
		if err != nil {
			t.Fatal(err)
		}
		threads = append(threads, len(r.Threads))
	}
	slices.Sort(threads)
	if !slices.Equal(threads, []int{1, 3, 4}) {
		t.Errorf("dumps of %v threads: %v", threads, s.Dumps())
	}
}

func TestAndroidSamplesHaveEveryFrame(t *testing.T) {
	for name, c := range map[string]struct {
		threads int
		// frames matches each frame in the file, or in the list of its fields.
		list, frames, own string
	}{
		"sigsegv.pb":     {15, "sigsegv.fields.txt", `#\d+ pc `, "_JNIEnv::NewStringUTF(char const*)"},
		"xcrash-arm.txt": {32, "xcrash-arm.txt", `#\d+ pc |\n  at `, "xc_test_call_4"},
		// A frame is field 4 of a thread, and starts with its two addresses and stack pointer.
		"app.pb": {62, "app.pb", `(?s)\x22[\x{80}-\x{10ffff}]?.\x08[^\x00-\x7f]*.\x10[^\x00-\x7f]*.\x18`, "Java_io_sentry_samples_android_NativeSample_crash"},
	} {
		file, _ := fileOf(crashtest.Sample(t, "tombstone/"+name))
		list, _ := os.ReadFile(crashtest.Sample(t, "tombstone/"+c.list))
		_, r := reportOn(t, file)
		frames := 0
		for _, thread := range r.Threads {
			frames += len(thread.Frames)
		}
		if want := len(regexp.MustCompile(c.frames).FindAll(list, -1)); frames != want || len(r.Threads) != c.threads || len(r.Notices) > 0 {
			t.Errorf("%s: %d threads and %d frames, want %d and %d; %v", name, len(r.Threads), frames, c.threads, want, r.Notices)
		}
		if need := r.Needs()[0]; !strings.HasPrefix(need.Path, "/data/app/") || !strings.Contains(need.String(), "unstripped") {
			t.Errorf("%s: the first file asked for is %v", name, need)
		}
		if first := r.Threads[0].Frames; first[max(r.OwnCode().First(first), 0)].Function != c.own {
			t.Errorf("%s: the program's own code does not start at %s", name, c.own)
		}
	}
}
