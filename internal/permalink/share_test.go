package permalink

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/report"
)

// planted returns a report in which every text is the name of its own field.
func planted() *report.Report {
	r := new(report.Report)
	fill(reflect.ValueOf(r).Elem(), "", 0, func(path string, v reflect.Value) {
		if v.Kind() == reflect.String {
			v.SetString("«" + path + "»")
		}
	})
	r.Threads[1].Number = 1
	return r
}

func fieldsInLink(t *testing.T, r *report.Report, choices Choices) []string {
	t.Helper()
	shared, view := Share(r, report.View{}, choices)
	plain, err := unseal(encode(t, shared, view))
	if err != nil {
		t.Fatal(err)
	}
	var fields []string
	for _, match := range regexp.MustCompile("«(.*?)»").FindAllSubmatch(plain, -1) {
		fields = append(fields, string(match[1]))
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func TestOnlyAllowedFieldsGetOut(t *testing.T) {
	public := strings.Fields(`Fault.Code Fault.Description Fault.Name Finding.Kind Frame.File Frame.Function Frame.Module
		Frame.Kind Thread.Label Thread.State Frame.Trust Module.BuildID Module.Has Module.Name Module.Package Module.Path Module.RefusedID Report.Arch Report.Kind Report.Program Thread.End`)
	for name, c := range map[string]struct {
		choices Choices
		more    string
	}{
		"default":  {Choices{}, ""},
		"values":   {Choices{AllValues: true}, "Value.Brackets Value.Name Value.Summary Value.Text Value.Type"},
		"messages": {Choices{Messages: true}, "Finding.Text Report.Command Thread.Name"},
	} {
		want := slices.Sorted(slices.Values(append(strings.Fields(c.more), public...)))
		if diff := cmp.Diff(want, fieldsInLink(t, planted(), c.choices)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestValuesOfChosenFramesAlone(t *testing.T) {
	r := planted()
	r.Threads[0].Frames[1].PC = 7
	shared, _ := Share(r, report.View{}, Choices{Values: []string{r.Threads[0].FrameIDs()[1].String()}, CrashedOnly: true})
	frames := shared.Threads[0].Frames
	if len(shared.Threads) != 1 || frames[0].Args != nil || frames[0].Locals != nil || len(frames[1].Locals) != 2 {
		t.Errorf("%+v", shared.Threads)
	}
	if want := (report.LeftOut{Values: true, Messages: true, Threads: 1}); *shared.LeftOut != want {
		t.Errorf("left out: %+v", shared.LeftOut)
	}
}

func TestDataInPlaceOfAnAddressStaysPrivate(t *testing.T) {
	const hunter22 = 0x32327265746e7568
	r := small()
	r.Fault = &report.Fault{Address: new(report.Addr(hunter22))}
	r.Threads[0].Frames = append(r.Threads[0].Frames, report.Frame{PC: 0x7f0012345690}, report.Frame{PC: hunter22}, report.Frame{PC: 0x80746e7568},
		report.Frame{Function: "main"}, report.Frame{PC: 0xa9c3<<48 | hunter22&(1<<48-1)})
	id := r.Threads[0].FrameIDs()[2].String()
	shared, view := Share(r, report.View{Folds: map[string]bool{id: true}, Highlight: id}, Choices{})
	var text bytes.Buffer
	if err := shared.WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text.String(), "746e7568") || !strings.Contains(text.String(), "7f0012345690") || len(view.Folds) > 0 || view.Highlight != "" {
		t.Errorf("%s%+v", &text, view)
	}
}

func TestUserNamesLeavePaths(t *testing.T) {
	for _, c := range [][3]string{
		{"", "/home/ana/src/a.c", "~/src/a.c"},
		{"", "/home/ana", "~"},
		{"", "/home/CORP/ana/a.c", "~/a.c"},
		{"", "/home/local/CORP/ana/a.c", "~/a.c"},
		{"", "/home/ANA/a.c", "~/a.c"},
		{"", "/Users/ana maria/a.c", "~/a.c"},
		{"", `C:\Users\Ana Maria\a.cc`, `C:\Users\~\a.cc`},
		{"", `c:\\users\\ana\\a.cc`, `c:\\users\\~\\a.cc`},
		{"", "/mnt/c/Users/ana/a.c", "/mnt/c/Users/~/a.c"},
		{"", "/var/home/ana.b@corp/a.c", "/var/home/~/a.c"},
		{"", "../../home/ana/a.c", "../../home/~/a.c"},
		{"", "f<(lambda at /home/ana/a.cc:3:1)>", "f<(lambda at /home/~/a.cc:3:1)>"},
		{"", "/home/ana/.cache/bazel/_bazel_ana/x.cc", "~/.cache/bazel/_bazel_~/x.cc"},
		{"", "/run/media/ana/disk/a.c", "/run/media/~/disk/a.c"},
		{"", "/home/o'brien/a.c", "~/a.c"},
		{"", `C:\Users\Ana de la Cruz (work)\a.c`, `C:\Users\~\a.c`},
		{"", `/home/CORP\ana/a.c`, `/home/CORP\~/a.c`},
		{"", "/cygdrive/c/users/ana/a.c", "/cygdrive/c/users/~/a.c"},
		{"", "/nix/var/nix/profiles/per-user/ana/a.c", "/nix/var/nix/profiles/per-user/~/a.c"},
		{"", "~ana/a.c", "~/a.c"},
		{"", "~/src/a.c", "~/src/a.c"},
		{"", "https://ana:pw@host/@acme/a.js?token=1", "https://host/@acme/a.js"},
		{"", "data:text/javascript,let%20key=1", "data:"},
		{"/", "home/ana/a.c", "~/a.c"},
		{"/home", "ana/a.c", "~/a.c"},
		{"/home/bo", "../ana/a.c", "~/a.c"},
		{"/home/ana/shop", "src/a.c", "src/a.c"},
		{"", "src/myhome/room.c", "src/myhome/room.c"},
		{"", "src/users/profile.c", "src/users/profile.c"},
		{"", "app/home/screen.cc", "app/home/screen.cc"},
		{"", "src/users/db/query.c", "src/users/db/query.c"},
	} {
		if got := (homeScrubber{}).scrubFile(c[0], c[1]); got != c[2] {
			t.Errorf("%q in %q: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestCredentials(t *testing.T) {
	frame := report.Frame{
		Args: []report.Value{{Name: "password=password@entry", Text: `0x1000 "hunter2"`}, {Name: "token", Text: "0x0"}},
		Locals: []report.Value{
			{Name: "config", Children: []report.Value{{Name: "api_key", Text: `"abc"`}, {Name: "host", Text: `"db"`}}},
			{Name: "url", Text: `"postgres://app:pw@db/x"`}, {Name: "passes", Text: "3"}, {Name: "author", Text: `"Ana"`},
		},
	}
	if diff := cmp.Diff([]string{"password", "config.api_key", "url"}, FrameCredentials(&frame)); diff != "" {
		t.Error(diff)
	}
}
