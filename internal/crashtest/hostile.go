package crashtest

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/btfull/btfull/internal/report"
)

// Hostile is text that a browser, Markdown or a terminal would obey. It fits in a file's name.
const Hostile = `"'><img src=x onerror=alert(1)>" onerror="alert(2)' onerror='alert(3)` +
	"\n```\n~~~\n# forged\r\x1b[2J\x1b]8;;x\a\u009b2J\u0085\x7f\u202e\u2066\u2028"

// HostileReport returns the JSON of a report with [Hostile] in every text field, present and future.
func HostileReport(t testing.TB, kind report.Kind) string {
	t.Helper()
	var r report.Report
	plant(reflect.ValueOf(&r).Elem(), 0)
	r.Format, r.Kind, r.LeftOut = report.Format, kind, nil
	r.Threads[1].Number, r.Threads[1].Frames = 2, r.Threads[1].Frames[:1]
	saved, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(saved)
}

func plant(v reflect.Value, depth int) {
	const deepest = 5
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(Hostile)
	case v.CanInt():
		v.SetInt(1)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), depth)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			plant(v.Field(i), depth)
		}
	case kind == reflect.Slice && depth < deepest:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		plant(v.Index(0), depth+1)
		plant(v.Index(1), depth+1)
	}
}
