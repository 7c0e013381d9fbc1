package analysis

import (
	"path"
	"slices"
	"strings"
)

// inflatedName is a path without the ending that compression added.
func inflatedName(name string) string {
	if ending := path.Ext(name); slices.Contains([]string{".gz", ".zst", ".xz", ".lz4", ".bz2"}, ending) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}

// plainName is the last part of [inflatedName].
func plainName(name string) string { return path.Base(inflatedName(name)) }

func namedCompressed(name string) bool { return inflatedName(name) != name }

// symbolFileKey is the same for a module and its Breakpad file, on every system.
func symbolFileKey(name string) string {
	stem, _, _ := strings.Cut(name[strings.LastIndexAny(name, `/\`)+1:], ".")
	return strings.ToLower(stem) + ".sym"
}

// keyOf is what a member of a folder or archive is filed under: its name, or the build id that its path spells.
func keyOf(name string) string {
	base, dir := plainName(name), path.Dir(name)
	switch {
	case path.Base(path.Dir(dir)) == ".build-id":
		return path.Base(dir) + strings.TrimSuffix(base, ".debug")
	case path.Ext(base) == ".sym":
		return symbolFileKey(base)
	default:
		return base
	}
}

// hasEnding looks in a list that has a space on both sides of each ending.
func hasEnding(name, endings string) bool {
	return strings.Contains(endings, " "+strings.ToLower(path.Ext(plainName(name)))+" ")
}

func namedLikeDump(name string) bool {
	base := strings.ToLower(plainName(name))
	return strings.HasPrefix(base, "core") || namedLikeAndroidTrace(base) || hasEnding(base, " .core .dmp .mdmp .crash .pb ")
}

// namedLikeAndroidTrace picks tombstones and ANR traces out of a bug report.
func namedLikeAndroidTrace(base string) bool {
	return strings.HasPrefix(base, "tombstone") || strings.HasPrefix(base, "anr_") || base == "traces.txt"
}

// libraryNames returns a file's name and, for the symbols that Gradle packs as libfoo.so.dbg or libfoo.so.sym, the library's.
func libraryNames(name string) []string {
	if strings.HasSuffix(name, ".so.dbg") || strings.HasSuffix(name, ".so.sym") {
		return []string{name, name[:len(name)-len(".dbg")]}
	}
	return []string{name}
}
