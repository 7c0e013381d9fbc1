package site

import "testing"

const (
	moduleStart = "\x00asm\x01\x00\x00\x00" + "\x05\x03\x01\x00\x01"
	// Two segments: "cd" at address 5, then "a" at address 1.
	scattered = moduleStart + "\x0b\x0e\x02" + "\x00\x41\x05\x0b\x02cd" + "\x00\x41\x01\x0b\x01a"
)

func TestJoinSegments(t *testing.T) {
	const want = moduleStart + "\x0b\x0d\x01" + "\x00\x41\x00\x0b\x07" + "\x00a\x00\x00\x00cd"
	if got, err := joinSegments([]byte(scattered), unchanged); string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := joinSegments([]byte(scattered[:len(scattered)-1]), unchanged); err == nil {
		t.Error("a cut module was taken")
	}
}

func FuzzJoinSegments(f *testing.F) {
	f.Add([]byte(scattered))
	f.Fuzz(func(t *testing.T, module []byte) {
		once, err := joinSegments(module, unchanged)
		if err != nil {
			return
		}
		if twice, err := joinSegments(once, unchanged); string(twice) != string(once) || err != nil {
			t.Errorf("a second pass changed the module: %v", err)
		}
	})
}

func unchanged([]byte) error { return nil }
