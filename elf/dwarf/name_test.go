package dwarf

import "testing"

func TestCanonical(t *testing.T) {
	for name, want := range map[string]string{
		"long unsigned int":                    "unsigned long",
		"f<short int, long long unsigned int>": "f<short, unsigned long long>",
		"f<signed char, long double>":          "f<signed char, long double>",
		"f<const char *const *>":               "f<char const* const*>",
		"f<const std::pair<const int, T>&>":    "f<std::pair<int const, T> const&>",
		"f<g<int>>":                            "f<g<int> >",
		"f<int (*)(const char*), -3, 'x'>":     "f<int (*)(char const*), -3, (char)'x'>",
		"f<const char (&)[4]>":                 "f<char const (&) [4]>",
		"f<(shop::Unit)1>":                     "f<(shop::Unit)1>",
		"operator<< <long int>":                "operator<< <long>",
		"operator new":                         "operator new",
		"operator new []":                      "operator new[]",
		"operator bool":                        "operator bool",
		"operator long unsigned int":           "operator unsigned long",
		"f<main()::<lambda(long int)> >":       "f<main()::<lambda(long int)> >",
		"function<long int(int)>":              "function<long int(int)>",
	} {
		if got := canonical(name); got != want {
			t.Errorf("canonical(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestDemangled(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN4shop3addIiEET_S1_":                                         "shop::add<int>(int)",
		"_ZNSt6threadC2IZ4mainE3$_2JEvEEOT_DpOT0_":                      "std::thread::thread<main::$_2, , void>(main::$_2&&)",
		"_Z1fI1AIiEJEEvR1BIJT_DpT0_EE":                                  "f<A<int>>(B<A<int>>&)",
		"_ZN1A1fILm128EiEEN8EnableIfIXsr3HasIXT_EE5valueEvE4typeEPvT0_": "A::f<128ul, int>",
		"plain": "plain",
	} {
		if got, _ := demangled(symbol); got != want {
			t.Errorf("demangled(%q) = %q, want %q", symbol, got, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("f<const char (&)[4], '\\'', g<long int> >")
	f.Add("_ZNSt6threadC2IZ4mainE3$_2JEvEEOT_DpOT0_")
	f.Fuzz(func(t *testing.T, name string) {
		demangled(name)
		if got := canonical(name); len(got) > 8*len(name) {
			t.Errorf("%q grew to %q", name, got)
		}
	})
}
