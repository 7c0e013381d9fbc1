package mangle

import (
	"strconv"
	"strings"
)

// Haskell decodes the symbol of code that GHC is known to have compiled:
// base_GHCziBase_zpzp_info is GHC.Base.++. Any other name is unchanged.
func Haskell(symbol string) string {
	name, _ := haskell(symbol)
	return name
}

// haskell also says whether the symbol is surely GHC's, as C's SSL_get_info is not.
func haskell(symbol string) (name string, sure bool) {
	stem, isCode := strings.CutSuffix(symbol, "_info")
	if !isCode {
		return symbol, false
	}
	parts := strings.Split(stem, "_")
	if len(parts) > 2 && parts[len(parts)-1] == "con" && startsUpper(parts[len(parts)-2]) && startsUpper(parts[len(parts)-3]) {
		parts = parts[:len(parts)-1] // a constructor
	}
	if len(parts) == 3 {
		parts = parts[1:] // the package
	}
	if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
		return symbol, false
	}
	module, okModule := zDecode(parts[0])
	name, okName := zDecode(parts[1])
	for part := range strings.SplitSeq(strings.TrimPrefix(module, ":"), ".") {
		okModule = okModule && startsUpper(part)
	}
	if !okModule || !okName {
		return symbol, false
	}
	return module + "." + name, strings.ContainsAny(module, ".:") || module == "Main" || name[0] == '$'
}

func startsUpper(text string) bool { return text != "" && 'A' <= text[0] && text[0] <= 'Z' }

// maxTuple is above the widest tuple that GHC allows.
const maxTuple = 128

// zDecode undoes GHC's Z-encoding.
func zDecode(text string) (string, bool) {
	var b strings.Builder
	for {
		at := strings.IndexAny(text, "zZ")
		if at < 0 {
			return b.String() + text, true
		}
		b.WriteString(text[:at])
		codes, plain, base, ends := "abcdeghilmnpqrstuvz", `&|^$=>#.<-!+'\/*_%z`, 16, "U"
		if text[at] == 'Z' {
			codes, plain, base, ends = "LRMNCZ", "()[]:Z", 10, "TH"
		}
		text = text[at+1:]
		if text == "" {
			return "", false
		}
		if i := strings.IndexByte(codes, text[0]); i >= 0 {
			b.WriteByte(plain[i])
			text = text[1:]
			continue
		}
		end := strings.IndexAny(text, ends)
		n, err := strconv.ParseUint(text[:max(end, 0)], base, 21)
		switch commas := max(int(n)-1, 0); {
		case err != nil || base == 10 && n > maxTuple:
			return "", false
		case text[end] == 'U':
			b.WriteRune(rune(n))
		case text[end] == 'T':
			b.WriteString("(" + strings.Repeat(",", commas) + ")")
		default:
			b.WriteString("(#" + strings.Repeat(",", commas) + "#)")
		}
		text = text[end+1:]
	}
}
