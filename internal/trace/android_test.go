package trace

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/permalink"
	"github.com/btfull/btfull/internal/report"
)

const (
	mteOutline = "Android tombstone SIGSEGV@0xb00007a1c2d3e40, use after free\n" +
		"*[] shop::Cart::operator+(int) const@libshop.so+0x1ea0 @library at 0x9000+0x1d58 art::Run(int)@libart.so+0x378f70 " +
		"org.example.Till.pay@Java @[anonymous]+0x456;\n" +
		"[freed by thread 4108] empty@libshop.so+0x1c00;\n[allocated by thread 4100] fill@libshop.so+0x1b00;\n[] syscall@libc.so+0x5a7b0;\n"

	hwasanTombstone = `pid: 1, tid: 1, name: a  >>> /data/a --key=hunter2 <<<
signal 6 (SIGABRT), code -1 (SI_QUEUE), fault addr --------
Abort message: '==1==ERROR: HWAddressSanitizer: tag-mismatch on address 0x3b at pc 0x7010
READ of size 4 at 0x3b tags: 5b/83 (ptr/mem) in thread T0
    #0 0x7010  (/data/base.apk!/lib/arm64-v8a/liba.so+0x10) (BuildId: 1f)

freed by thread T1 here:
    #0 0x7020  (/data/base.apk!/lib/arm64-v8a/liba.so+0x20) (BuildId: 1f)

previously allocated here:
    #0 0x7030  (/data/base.apk!/lib/arm64-v8a/liba.so+0x30) (BuildId: 1f)

SUMMARY: HWAddressSanitizer: tag-mismatch hunter2
'
    x0  0000000000000000  x1  0000000000000001
backtrace:
      #00 pc 0000000000000010  /data/base.apk!liba.so (BuildId: 1f)
`

	tombstoneTail = `
stack:
    #00  ff88c8a4  00001000  [anon:hunter2]

memory near x0 ([anon:hunter2]):
    0000007a1c2d3e40 0032726574e75680 0000000000000000  hunter2.........

memory map (1 entry):
    00000000'14000000-00000000'1fffffff rw-  0  c000000  [anon:hunter2]
--------- tail end of log main
01-20 10:11:11.001  4100  4100 I Shop    : first hunter2
01-20 10:11:11.002  4100  4100 F DEBUG   : #00 pc 00000001  /hunter2.so
01-20 10:11:11.003  4100  4100 I Shop    : last
--- --- --- --- --- --- --- --- --- --- --- --- --- --- --- ---
pid: 4100, tid: 4111, name: last  >>> org.example.shop <<<
backtrace:
      #00 pc 0000000000000010  /vendor/lib64/libv.so

open files:
    fd 3: /data/hunter2 (unowned)
`
)

func TestAndroidsForms(t *testing.T) {
	mte := textOf(t, "testdata/android-mte.txt")
	for _, c := range []struct{ text, want, arch string }{
		{mte, mteOutline, "aarch64"},
		{mte + tombstoneTail, mteOutline + "[] @libv.so+0x10;\n", "aarch64"},
		{mte + "java.lang.Error: later\n\tat a.B.c(B.java:1)\n", mteOutline, "aarch64"},
		{mte + mte, mteOutline + mteOutline, "aarch64"},
		{textOf(t, "testdata/android-play.txt"), "Android tombstone\n*[] @libshop.so+0x1ea0 android.os.Looper.loop@boot-framework.oat+0x542d88;\n", "aarch64"},
		{textOf(t, "testdata/android-anr.txt"), "Android ANR, app not responding, deadlock\n" +
			"[] org.example.Till.pay@Till.java:12 android.os.Looper.loop@Looper.java:214;\n[] org.example.Till.count@Till.java:30;\n" +
			"[] __ioctl@libc.so+0xa1c88 @libbinder.so+0x53070;\n", "aarch64"},
		{"\"main\" tid=1 Native\n  #00  pc 0x10  /data/lib/arm/liba.so (f+8)\n  #00  pc 0x20  /data/lib/arm/liba.so (g+8)\n  at a.B.c (B.java:3)\n",
			"Android ANR\n[] f@liba.so+0x10 g@liba.so+0x20 a.B.c@B.java:3;\n", "arm"},
		{hwasanTombstone, "Android tombstone SIGABRT, tag-mismatch\n*[] @liba.so+0x10;\n[read by thread T0] @liba.so+0x10;\n" +
			"[freed by thread T1] @liba.so+0x20;\n[previously allocated] @liba.so+0x30;\n", ""},
		{"signal 6 (SIGABRT), code 0 (SI_USER from pid 7, uid 0), fault addr --------\nAbort message: 'it's\n#00 pc 01 /hunter2.so\nover'\n\nbacktrace:\n#00 pc 02 /a.so",
			"Android tombstone SIGABRT, signal from another process\n*[] @a.so+0x2;\n", ""},
		{"signal 35 (<debuggerd signal>), code -1 (SI_QUEUE), fault addr --------\n#00 pc 02 /a.so (f(int\n(hunter2)", "Android tombstone\n[] @a.so+0x2;\n", ""},
	} {
		traces := tracesOf(t, c.text)
		if diff := cmp.Diff(c.want, outline(traces)); diff != "" || traces[0].Arch != c.arch {
			t.Errorf("%s\n%s\n%s", c.text, traces[0].Arch, diff)
		}
		shared, _ := permalink.Share(&traces[0].Report, report.View{}, permalink.Choices{})
		if public, _ := json.Marshal(shared); strings.Contains(string(public), "hunter2") {
			t.Errorf("the secret is in %s", public)
		}
	}
}

func TestTombstoneInEachStyleOfLogcat(t *testing.T) {
	for name, style := range map[string]string{
		"brief":      "%[1]s/%-8[2]s( 4200): ",
		"time":       "01-20 10:11:11.074 %[1]s/%-8[2]s( 4200): ",
		"threadtime": "01-20 10:11:11.074  4200  4200 %[1]s %-8[2]s: ",
		"uid":        "01-20 10:11:11.074 u0_a217  4200  4200 %[1]s %-8[2]s: ",
		"old Studio": "2026-01-20 10:11:11.074 4200-4200/? %[1]s/%[2]s: ",
		"new Studio": "2026-01-20 10:11:11.074  4200-4200  %-23[2]s pid-4200                 %[1]s  ",
		"tabs":       "01-20 10:11:11.074\t4200\t4200\t%[1]s\t%[2]s\t",
	} {
		var log strings.Builder
		for line := range strings.Lines(textOf(t, "testdata/android-mte.txt")) {
			fmt.Fprintf(&log, style+"%[3]s", "F", "DEBUG", line)
			fmt.Fprintf(&log, style+"(noise)\n", "I", "Shop")
		}
		if diff := cmp.Diff(mteOutline, outline(tracesOf(t, log.String()))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTombstonesSectionsAreAttached(t *testing.T) {
	got := map[string]string{}
	for _, a := range tracesOf(t, textOf(t, "testdata/android-mte.txt")+tombstoneTail)[0].Attachments {
		got[a.Title] = a.Text
	}
	for title, want := range map[string]string{
		"Device and process": "uid: 10217", "Registers": "thread 4107 (hunter2)\n  x0  0b00007a1c2d3e40", "Memory near the registers": "hunter2....",
		"Memory map": "c000000", "Open files": "fd 3", "Log": "I Shop    : first hunter2\n01-20 10:11:11.002",
	} {
		if !strings.Contains(got[title], want) {
			t.Errorf("%s lacks %q:\n%s", title, want, got[title])
		}
	}
}

func TestCutAndroidTextSaysSo(t *testing.T) {
	for name, c := range map[string][2]string{"mte": {"#02", "only 2 of the 5 frames of thread 4107"}, "anr": {`"binder"`, "process 4100 is cut off"}} {
		text, _, _ := strings.Cut(textOf(t, "testdata/android-"+name+".txt"), c[0])
		if got := fmt.Sprint(tracesOf(t, text)[0].Notices); !strings.Contains(got, c[1]) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func FuzzAndroid(f *testing.F) {
	paths, _ := filepath.Glob("testdata/android-*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(hwasanTombstone + tombstoneTail)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := Parse(t.Context(), text, context.Cause)
		if err != nil {
			return
		}
		for _, trace := range result.Traces {
			if err := trace.Check(); err != nil && len(trace.Threads) > 0 {
				t.Error(err)
			}
		}
	})
}
