package permalink

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/btfull/btfull/internal/report"
)

var everything = Choices{AllValues: true, Messages: true}

func encode(t testing.TB, r *report.Report, view report.View) string {
	t.Helper()
	link, err := Encode("https://example.org/btfull/#old", r, view)
	if err != nil {
		t.Fatal(err)
	}
	return link
}

// fill sets every field under v, whatever fields the model has by now.
func fill(v reflect.Value, path string, depth int, draw func(path string, v reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, v.Type().Name()+"."+field.Name, depth, draw)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, depth, draw)
	case reflect.Slice:
		if depth < 4 {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fill(v.Index(0), path, depth+1, draw)
			fill(v.Index(1), path, depth+1, draw)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, path, depth, draw)
		fill(value, path, depth, draw)
		v.SetMapIndex(key, value)
	default:
		draw(path, v)
	}
}

func TestALinkHoldsAllThatIsShared(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var r report.Report
		var view report.View
		texts := rapid.SampledFrom([]string{"", "main", "00ff", "/rustc/1", "ABC", "é\n<", "\xff"})
		draw := func(path string, v reflect.Value) {
			switch {
			case v.Kind() == reflect.String:
				v.SetString(texts.Draw(rt, path))
			case v.Kind() == reflect.Bool:
				v.SetBool(rapid.Bool().Draw(rt, path))
			case v.CanInt():
				v.SetInt(rapid.Int64().Draw(rt, path))
			case v.CanUint():
				v.SetUint(rapid.Uint64().Draw(rt, path))
			}
		}
		fill(reflect.ValueOf(&r).Elem(), "", 0, draw)
		fill(reflect.ValueOf(&view).Elem(), "", 0, draw)
		// Add recursion, and threads with one stack but values of their own.
		frames := r.Threads[0].Frames
		r.Threads[0].Frames = slices.Concat(frames, slices.Repeat(frames[:rapid.IntRange(1, 2).Draw(rt, "period")], 9), frames[1:])
		r.Threads[0].Frames[rapid.IntRange(0, 11).Draw(rt, "odd")].Trust = "odd"
		twin := report.Thread{Number: 9, Frames: slices.Clone(r.Threads[0].Frames)}
		twin.Frames[0].Args = nil
		r.Threads = append(r.Threads, twin)
		r.Threads[0].Number, r.Threads[1].Number = 4, 0

		want, wantView := Share(&r, view, everything)
		got, gotView, err := Decode(encode(t, want, wantView))
		if err != nil {
			rt.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()) + cmp.Diff(wantView, gotView, cmpopts.EquateEmpty()); diff != "" {
			rt.Fatal(diff)
		}
	})
}

// Links live in bug trackers for years. Never change these files; add new ones.
func TestGoldenLinks(t *testing.T) {
	links, _ := filepath.Glob("testdata/*.link")
	if len(links) == 0 {
		t.Fatal("no golden links")
	}
	for _, name := range links {
		link, _ := os.ReadFile(name)
		saved, _ := os.ReadFile(strings.TrimSuffix(name, ".link") + ".json")
		want, err := report.ReadJSON(bytes.NewReader(saved))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		got, _, err := Decode(string(link))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestGoldenView(t *testing.T) {
	link, _ := os.ReadFile("testdata/view.link")
	_, got, err := Decode(string(link))
	if diff := cmp.Diff(fullView(), got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestGoldenViewWithEveryField(t *testing.T) {
	link, _ := os.ReadFile("testdata/fields.link")
	saved, _ := os.ReadFile("testdata/fields.view")
	var want report.View
	if err := json.Unmarshal(saved, &want); err != nil {
		t.Fatal(err)
	}
	_, got, err := Decode(string(link))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func fullView() report.View {
	return report.View{
		Thread: 1, Folds: map[string]bool{"t1-1000-0-0": false, "modules": true}, Shown: map[string]int{"groups": 400},
		Own: map[string]bool{"app": false}, Filter: "main", Highlight: "t1-1000-0-0",
	}
}

func small() *report.Report {
	return &report.Report{Format: 1, Threads: []report.Thread{{Number: 1, Frames: []report.Frame{{PC: 0x1000, Function: "main"}}}}}
}

func TestLinksAsTheyArrive(t *testing.T) {
	link := encode(t, small(), report.View{})
	middle := strings.Index(link, prefix) + 10
	_, fragment, _ := strings.Cut(link, "#")
	for _, text := range []string{
		link + ".", "(see " + link + ").", "<" + link + ">", "[crash](" + link + "), thanks", link + "\r\n", fragment,
		link[:middle] + "\r\n  " + link[middle:], strings.Replace(link, "#", "%23", 1),
	} {
		if r, _, err := Decode(text); err != nil || r.Threads[0].Frames[0].Function != "main" {
			t.Errorf("%q: %v", text, err)
		}
	}
	for end := strings.Index(link, prefix) + len(prefix); end < len(link); end++ {
		if _, _, err := Decode(link[:end]); !errors.Is(err, ErrCut) {
			t.Errorf("cut at %d: %v", end, err)
		}
		if link[end] != '.' {
			if _, _, err := Decode(link[:end] + string(link[end]^1) + link[end+1:]); !errors.Is(err, ErrAltered) {
				t.Errorf("altered at %d: %v", end, err)
			}
		}
	}
	if _, _, err := Decode(strings.Replace(link, prefix, "bt2.", 1)); !errors.Is(err, ErrNewer) {
		t.Errorf("version 2: %v", err)
	}
	if _, _, err := Decode(seal([]byte("\x00\x80\x80\x80\x80\x80\x01"))); !errors.Is(err, ErrNewer) {
		t.Errorf("an unknown field: %v", err)
	}
}

func TestRepeatsAreStoredOnce(t *testing.T) {
	r := small()
	r.Threads[0].Frames = slices.Repeat([]report.Frame{{PC: 1, Function: "walk"}, {PC: 2, Function: "visit"}}, 65_000)
	for n := 2; n <= 2000; n++ {
		r.Threads = append(r.Threads, report.Thread{Number: n, ID: int64(5000 + n), Frames: small().Threads[0].Frames})
	}
	link := encode(t, r, report.View{})
	got, _, err := Decode(link)
	if len(link) > 250 || err != nil || !reflect.DeepEqual(got, r) {
		t.Errorf("%d characters, error %v", len(link), err)
	}
}

func TestLinksCannotExpandWithoutBound(t *testing.T) {
	const oneThread = "\x80\x02\x01\x01\x00" // a list of one thread, with a new stack
	long := strings.Repeat("x", 1<<20) + "\x00"
	for name, plain := range map[string]string{
		"inflation": strings.Repeat("\x00", maxInflated+1),
		"recursion": "\x00" + oneThread + "\x01\x00\x02\x00\xff\xff\xff\xff\x0f\x00\x00",
		"long name": "\x81\x80\x40" + long + oneThread + "\x01\x01\x00\x02\x00\xff\x7f\x00\x00",
		"nesting":   "\x00\x80\x02\x01\x41\x00\x01\x00\x00\x01\x02\x01" + strings.Repeat("\x08\x01", 200) + "\x00\x00",
	} {
		if _, _, err := Decode(seal([]byte(plain))); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	links, _ := filepath.Glob("testdata/*.link")
	for _, name := range links {
		link, _ := os.ReadFile(name)
		plain, _ := unseal(string(link))
		f.Add(plain)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		_, _, _ = Decode(string(plain))
		r, view, err := Decode(seal(plain))
		if err != nil {
			return
		}
		if link, err := Encode("", r, view); err == nil {
			if _, _, err := Decode(link); err != nil {
				t.Errorf("a link that was made does not open: %v", err)
			}
		}
	})
}

// Whatever the writer takes, the reader must open.
func TestLimitsFromBothSides(t *testing.T) {
	nested := func(depth int) *report.Report {
		r := small()
		values := &r.Threads[0].Frames[0].Locals
		for range depth - 2 { // the lists of threads and of frames are levels too
			*values = make([]report.Value, 1)
			values = &(*values)[0].Children
		}
		return r
	}
	sharingOneStack := func(frames int) *report.Report {
		const depth = 1 << 16
		r, stack := &report.Report{Format: 1}, make([]report.Frame, depth)
		for ; frames > 0; frames -= depth {
			r.Threads = append(r.Threads, report.Thread{Number: len(r.Threads) + 1, Frames: stack[:min(frames, depth)]})
		}
		return r
	}
	for limit, build := range map[int]func(int) *report.Report{maxDepth: nested, maxShown: sharingOneStack} {
		if _, _, err := Decode(encode(t, build(limit), report.View{})); err != nil {
			t.Errorf("at %d: %v", limit, err)
		}
		if _, err := Encode("", build(limit+1), report.View{}); !errors.Is(err, ErrTooBig) {
			t.Errorf("past %d: %v", limit, err)
		}
	}
}
