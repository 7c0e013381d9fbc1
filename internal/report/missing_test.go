package report

import (
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNeedsAreRankedByFramesResolved(t *testing.T) {
	r := Report{Modules: []Module{
		{Name: "idle", Path: "/idle", Has: HasNothing},
		{Name: "app", Path: "/app", Has: HasLines, Main: true},
		{Name: "stripped", Path: "/stripped", Has: HasExports, BuildID: "ab"},
		{Name: "gone", Path: "/gone", Has: HasNothing, Package: "gone 1"},
		{Name: "vdso", Path: "linux-vdso.so.1", Has: HasExports},
	}}
	for _, stack := range [][]string{{"vdso", "stripped", "app", "app", "app", "app", "gone"}, {"gone"}} {
		thread := Thread{End: EndNoModule}
		for _, module := range stack {
			thread.Frames = append(thread.Frames, Frame{Module: module})
		}
		r.Threads = append(r.Threads, thread)
	}
	var got []string
	for _, need := range r.Needs() {
		command, _ := need.Command()
		got = append(got, need.String(), command)
	}
	if diff := cmp.Diff([]string{
		"/gone: the file would resolve 2 frames and continue 2 stacks; package gone 1", "cp /gone .",
		"/stripped: its debug file would resolve 1 frame; build id ab", "debuginfod-find debuginfo ab",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCommandsKeepUntrustedTextAsText(t *testing.T) {
	for _, path := range []string{"/a b", "/a'b", `/a\'b\`, "/$(echo x)`echo y`", "/a;echo z", "/a*b!~", `/"é"`} {
		command, _ := Need{Module: &Module{Path: path, Has: HasNothing}}.Command()
		out, err := exec.CommandContext(t.Context(), "sh", "-c", `cp() { printf '%s|' "$@"; }; `+command).Output()
		if err != nil || string(out) != path+"|.|" {
			t.Errorf("%s gives %q, %v", command, out, err)
		}
	}
	for _, m := range []Module{{Path: "/a\nb", Has: HasNothing}, {Path: "-rf", Has: HasNothing}, {BuildID: "ab;echo;cd", Has: HasExports}} {
		if command, _ := (Need{Module: &m}).Command(); command != "" {
			t.Errorf("%+v gives %q", m, command)
		}
	}
}

func FuzzParseAddresses(f *testing.F) {
	f.Add("0x10, 1F\n0Xff")
	f.Fuzz(func(t *testing.T, text string) {
		addresses, _ := ParseAddresses(text)
		for _, a := range addresses {
			if again, err := ParseAddresses(a.String()); err != nil || len(again) != 1 || again[0] != a {
				t.Errorf("%v became %v, %v", a, again, err)
			}
		}
	})
}
