package site

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// inline returns the site as one page that needs no server. Each file is a
// data address in an element with the file's name as its id; see web/shell/offline.js.
func inline(parts Files) ([]byte, error) {
	var end strings.Builder
	for _, name := range parts.names() {
		if !hasFixedAddress(name) && name != script {
			fmt.Fprintf(&end, "<script type=\"text/plain\" id=%q>%s</script>\n", name, dataAddress("application/octet-stream", parts[name]))
		}
	}
	// esbuild escapes "</script" and "</style" in what it writes.
	fmt.Fprintf(&end, "<script>%s</script>\n</body>", parts[script])
	return rewrite(parts[index],
		edit{`script-src 'self'`, "script-src '" + digest(parts[script]) + "'"},
		edit{`style-src 'self'`, "style-src '" + digest(parts[style]) + "'"},
		edit{`img-src 'self'`, "img-src data:"},
		edit{`connect-src 'self'`, "connect-src data:"},
		edit{`href="\./"`, `href=""`},
		edit{`"icon\.svg"`, `"` + dataAddress("image/svg+xml", parts[icon]) + `"`},
		edit{`\s*<(script [^>]*src="btfull\.js"></script|link rel="manifest"[^>]*)>`, ""},
		edit{`<link rel="stylesheet" href="btfull\.css">`, "<style>" + string(parts[style]) + "</style>"},
		edit{`</body>`, end.String()})
}

func dataAddress(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}
