package mangle_test

import (
	"strings"
	"testing"

	"github.com/btfull/btfull/internal/mangle"
)

func TestHaskell(t *testing.T) {
	for symbol, want := range map[string]string{
		"Main_zdwgo_info":                          "Main.$wgo",
		"Main_zlzpzg_info":                         "Main.<+>",
		"ZCMain_main_info":                         ":Main.main",
		"Shop_zdwtotal_info":                       "Shop.$wtotal",
		"base_GHCziBase_zpzp_info":                 "GHC.Base.++",
		"ghczmprim_GHCziTuple_Z3T_con_info":        "GHC.Tuple.(,,)",
		"textzm1zi2_DataziText_sizzezuofzq_info":   "Data.Text.size_of'",
		"main_DataziGreek_z3bbU_info":              "Data.Greek.λ",
		"ghczmprim_GHCziTypes_ZC_con_info":         "GHC.Types.:",
		"SSL_get_info":                             "",
		"Bazin_get_info":                           "",
		"Archive_zip_info":                         "",
		"stg_catch_frame_info":                     "",
		"Main_z_info":                              "",
		"base_GHCziBase_Z999999999999999999T_info": "",
	} {
		if want == "" {
			want = symbol
		}
		if got := mangle.Demangle(symbol); got != want {
			t.Errorf("%s: got %s, want %s", symbol, got, want)
		}
	}
	if got := mangle.Haskell("Shop_total_info"); got != "Shop.total" {
		t.Errorf("got %s", got)
	}
}

func FuzzHaskell(f *testing.F) {
	f.Add("ghczmprim_GHCziTuple_Z3Tz3bbU_con_info")
	f.Fuzz(func(t *testing.T, symbol string) {
		if got := mangle.Haskell(symbol); got != symbol && !strings.HasSuffix(symbol, "_info") {
			t.Errorf("%q became %q", symbol, got)
		}
	})
}
