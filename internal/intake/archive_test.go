package intake

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/crashtest"
)

// output returns what a script prints, run in an empty directory.
func output(t testing.TB, script string, input []byte) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stdin = t.TempDir(), bytes.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return out
}

func TestZerosGoAroundTheZstdDecoder(t *testing.T) {
	crashtest.Need(t, "zstd")
	for _, tail := range []int{0, 300_015} {
		data := slices.Concat(pattern(200_003), make([]byte, 5<<20), pattern(70_001), make([]byte, 3<<20), pattern(tail))
		packed := output(t, "zstd -1 --single-thread", data)
		f, err := Inflater{}.File(t.Context(), File{Data: bytes.NewReader(slices.Concat(packed, packed))})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(blob.Stream(f.Data)); !bytes.Equal(got, slices.Concat(data, data)) || f.Cut {
			t.Errorf("tail %d: %d bytes differ from the input", tail, len(got))
		}
		packed[len(packed)-1]++
		if _, err := (Inflater{}).File(t.Context(), File{Data: bytes.NewReader(packed)}); err == nil {
			t.Error("a wrong checksum passed")
		}
	}
}

const layers = `mkdir -p 1/usr/lib 1/gone 1/emptied 2/usr/lib 2/emptied
	for f in usr/lib/a usr/lib/b usr/lib/c gone/d emptied/e; do printf old >1/$f; done; ln -s /usr/lib 1/lib; ln -s ../../lib/a 1/usr/lib/link
	printf new >2/usr/lib/a; ln 2/usr/lib/a 2/emptied/f; touch 2/usr/lib/.wh.b 2/.wh.gone 2/emptied/.wh..wh..opq
	mkdir -p i/z i/a i/blobs/sha256; `

func TestLaterLayersOfAnImageWin(t *testing.T) {
	for _, layout := range []string{
		`tar cf i/z/layer.tar -C 1 .; tar cf i/a/layer.tar -C 2 .; echo '[{"Layers":["z/layer.tar","a/layer.tar"]}]' >i/manifest.json`,
		`tar czf i/blobs/sha256/f -C 1 .; tar cf i/blobs/sha256/0 -C 2 .; echo '[{"Layers":["blobs/sha256/f","blobs/sha256/0"]}]' >i/manifest.json`,
	} {
		files, err := Inflater{}.Members(t.Context(), File{Name: "x", Data: bytes.NewReader(output(t, layers+layout+"; tar c -C i .", nil))})
		got := map[string][]string{}
		for _, f := range files {
			content, _ := io.ReadAll(blob.Stream(f.Data))
			got[f.Name] = append([]string{string(content)}, f.Aliases...)
		}
		want := map[string][]string{"x/usr/lib/a": {"new", "/usr/lib/link"}, "x/usr/lib/c": {"old"}, "x/emptied/f": {"new"}}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestLimits(t *testing.T) {
	f := File{Data: bytes.NewReader(output(t, "echo >a; for i in $(seq 8); do tar czf b a; mv b a; done; cat a", nil))}
	for depth := 0; ; depth++ {
		members, err := Inflater{}.Members(t.Context(), f)
		if err != nil {
			if !errors.Is(err, ErrLimit) || depth != MaxDepth {
				t.Errorf("depth %d: %v", depth, err)
			}
			break
		}
		f = members[0]
	}
	for _, spent := range []tally{{bytes: MaxInflated - 100}, {members: MaxMembers}} {
		f := File{Data: bytes.NewReader(output(t, "echo >a; tar cz a", nil)), tally: &spent}
		if _, err := (Inflater{}).Members(t.Context(), f); !errors.Is(err, ErrLimit) {
			t.Errorf("after %+v: %v", spent, err)
		}
	}
}

// FuzzMembers reaches every codec and every format of archive.
func FuzzMembers(f *testing.F) {
	crashtest.Need(f, "zip", "zstd", "ar")
	const rpmHeader = rpmHeaderMagic + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	f.Add(slices.Concat([]byte(rpmMagic), make([]byte, rpmLeadSize-len(rpmMagic)), []byte(rpmHeader+rpmHeader+"070701"+
		"00000001000081a4000000000000000000000001000000000000000400000000000000000000000000000000"+"0000000200000000a\x00data")))
	for _, script := range []string{
		"tar -b1 -c a l", "zip -qy z.zip a l; cat z.zip", "zstd -c a", "head -c 3000000 /dev/zero | zstd -1",
		"echo 2.0 >debian-binary; tar -b1 -cf data.tar a; ar rc x debian-binary data.tar; cat x",
		`tar -b1 -cf t a; echo '[{"Layers":["t"]}]' >manifest.json; tar -b1 -c t manifest.json`,
		`printf 'ProblemType: Crash\nCoreDump: base64\n '; gzip <a | base64 -w0`,
	} {
		f.Add(output(f, "seq 50 >a; ln -s a l; "+script, nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := File{Name: "x", Data: bytes.NewReader(data), tally: &tally{bytes: MaxInflated - 4<<20}}
		members, _ := Inflater{}.Members(t.Context(), file)
		for _, m := range append(members, file) {
			if m.Member && m.Name != "x"+cleanPath(m.Name[1:]) {
				t.Errorf("the name %q leaves its archive", m.Name)
			}
			_, _, _ = Head(m, HeadSize)
			_, _ = Inflater{}.File(t.Context(), m)
		}
	})
}
