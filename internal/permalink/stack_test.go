package permalink

import (
	"reflect"
	"testing"

	"github.com/btfull/btfull/internal/report"
)

func TestSameCallSeesEveryField(t *testing.T) {
	for field := range reflect.TypeFor[report.Frame]().Fields() {
		var plain, changed report.Frame
		switch v := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index); {
		case field.Name == "Args" || field.Name == "Locals" || field.Name == "Source":
			continue
		case v.CanInt():
			v.SetInt(1)
		case v.CanUint():
			v.SetUint(1)
		case v.Kind() == reflect.String:
			v.SetString("x")
		default:
			v.SetBool(true)
		}
		if sameCall(&plain, &changed) || !sameCall(&changed, &changed) {
			t.Errorf("%s is not compared", field.Name)
		}
	}
}
