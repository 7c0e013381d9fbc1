package permalink

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// userInPath matches a directory that is named after a user, in two groups: what
// leads to it, and the name. Only a name that a separator ends may hold spaces.
var userInPath = sync.OnceValue(func() *regexp.Regexp {
	// A project's own src/home or src/users is no home: those count in absolute paths, or at the start of one.
	const start = `(?:^|[^\w./\\~-])`
	const parent = `/home/[\w.-]+\\+|` + start + `(?:(?:[/\\]+[\w.-]+)*[/\\]+|(?:\.\.?/)*)(?:home\d*|homes|Users|Documents and Settings)[/\\]+|` +
		`(?i:(?::|^/(?:mnt/|cygdrive/)?[a-z])[/\\]+users[/\\]+)|` + start + `(?:/run)?/media/|_bazel_|pytest-of-|/per-user/|^~`
	return regexp.MustCompile(`(` + parent + `)([^/\\\s":,;<>]+(?: [^/\\\s":,;<>-][^/\\\s":,;<>]*){0,4}[/\\]|[^/\\\s"':,;()<>]+)`)
})

// domainInHome matches where a machine that has joined a domain keeps a user's home: /home/CORP/ana.
var domainInHome = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/home/(?:local/)?[A-Z][A-Z0-9_.-]+/([^/]+/)`) })

// privateInURL matches a script's address where it has credentials, a query or the script's own text.
var privateInURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)[^/]*@|^(data:).*|\?.*`) })

// homeScrubber takes users' names out of paths, wherever in a text they stand.
// It remembers its answers, since a deep stack repeats a few names many times.
type homeScrubber map[string]string

func (h homeScrubber) scrub(text string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}
	clean, seen := h[text]
	if !seen {
		clean = userInPath().ReplaceAllStringFunc(domainInHome().ReplaceAllString(text, "/home/$1"), func(match string) string {
			lead := userInPath().FindStringSubmatch(match)[1]
			if lead == "~" {
				lead = ""
			}
			if last := match[len(match)-1:]; last == "/" || last == `\` {
				return lead + "~" + last
			}
			return lead + "~"
		})
		for _, home := range []string{"/home/~", "/Users/~"} {
			if rest, ok := strings.CutPrefix(clean, home); ok {
				clean = "~" + rest
			}
		}
		h[text] = clean
	}
	return clean
}

// scrubFile scrubs a source file's name. A relative name can start at the user's
// directory, as clang's do when it runs in /home, and only dir shows that.
func (h homeScrubber) scrubFile(dir, file string) string {
	if strings.HasPrefix(file, "data:") || strings.Contains(file, "://") {
		file = privateInURL().ReplaceAllString(file, "$1$2")
	}
	if dir == "" || !strings.Contains(file, "/") {
		return h.scrub(file)
	}
	key := dir + "\x00" + file
	clean, seen := h[key]
	if !seen {
		full := path.Join(dir, file)
		if match := userInPath().FindStringSubmatch(full); match != nil && slices.Contains(strings.Split(file, "/"), strings.TrimSuffix(match[2], "/")) {
			file = full
		}
		clean = h.scrub(file)
		h[key] = clean
	}
	return clean
}
