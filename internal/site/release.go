package site

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

const (
	index         = "index.html"
	icon          = "icon.svg"
	manifest      = "manifest.webmanifest"
	serviceWorker = "sw.js"
	script        = "btfull.js"
	style         = "btfull.css"
	singleFile    = "btfull.html"
)

// Assemble lays the parts out as a site. Whatever the page loads goes into a
// directory named by the hash of all parts, so no cache and no deploy can give
// one release's shell another's engine.
func Assemble(parts Files) (Files, error) {
	directory := "release-" + parts.hash()
	files := Files{}
	for name, data := range parts {
		if hasFixedAddress(name) {
			files[name] = data
		} else {
			files[directory+"/"+name] = data
		}
	}
	page, err := rewrite(parts[index],
		edit{`"btfull\.js"`, `"` + directory + "/" + script + `"`},
		edit{`"btfull\.css"`, `"` + directory + "/" + style + `"`})
	if err != nil {
		return nil, err
	}
	files[index] = page

	digests := map[string]string{"": digest(page)}
	for name, data := range files {
		if name != index && name != serviceWorker {
			digests[name] = digest(data)
		}
	}
	release, err := json.Marshal(map[string]any{"directory": directory, "digests": digests})
	if err != nil {
		return nil, err
	}
	files[serviceWorker] = fmt.Appendf(nil, "const RELEASE = %s;\n%s", release, parts[serviceWorker])
	files[singleFile], err = inline(parts)
	return files, err
}

// hasFixedAddress reports whether browsers look for a part where the last release had it.
func hasFixedAddress(name string) bool {
	return slices.Contains([]string{index, icon, manifest, serviceWorker}, name)
}

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f Files) hash() string {
	var list []byte
	for _, name := range f.names() {
		list = fmt.Appendln(list, name, digest(f[name]))
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(list))
}

// digest has the form that both Subresource Integrity and a Content-Security-Policy take.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

type edit struct{ pattern, replacement string }

// rewrite applies edits to the page. One that finds nothing fails the build.
func rewrite(page []byte, edits ...edit) ([]byte, error) {
	for _, e := range edits {
		pattern := regexp.MustCompile(e.pattern)
		if !pattern.Match(page) {
			return nil, fmt.Errorf("%s has nothing that matches %s", index, e.pattern)
		}
		page = pattern.ReplaceAllLiteral(page, []byte(e.replacement))
	}
	return page, nil
}
