package hostile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/btfull/btfull/internal/blob"
	"github.com/btfull/btfull/internal/intake"
)

// original is a sound file. It notes what is read of it, which is where damage matters.
type original struct {
	*bytes.Reader
	name  string
	data  []byte
	mu    sync.Mutex
	reads []blob.Range
}

func (o *original) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.Reader.ReadAt(p, off)
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(bytes.Trim(p[:n], "\x00")) > 0 {
		o.reads = append(o.reads, blob.Range{Off: off, Len: int64(n)})
	}
	return n, err
}

// aim returns an offset in one of the reads, at a byte that is not zero.
func (o *original) aim(random *rand.Rand) int {
	read := o.reads[random.IntN(len(o.reads))]
	for {
		// Headers and counts come first.
		span := read.Len
		if random.IntN(4) == 0 {
			span = min(span, 64)
		}
		if at := int(read.Off + random.Int64N(span)); o.data[at] != 0 {
			return at
		}
	}
}

// damage spoils the file in place, and returns what is left of it and how to undo that.
func (o *original) damage(random *rand.Rand) (data []byte, undo func()) {
	if random.IntN(10) == 0 {
		return o.data[:o.aim(random)], func() {}
	}
	patches := map[int]byte{}
	for range 1 << random.IntN(6) {
		at := o.aim(random)
		var patch []byte
		switch width := 1 << random.IntN(4); random.IntN(4) {
		case 0:
			patch = []byte{o.data[at] ^ 1<<random.IntN(8)}
		case 1: // a length or an offset at the edge of its range
			top := uint64(1) << (8*width - 1)
			edges := []uint64{0, 1, top - 1, top, top >> 1, ^uint64(0), ^uint64(7), uint64(len(o.data))}
			at, patch = at&^(width-1), binary.LittleEndian.AppendUint64(nil, edges[random.IntN(len(edges))])[:width]
		case 2: // a value that is plausible elsewhere, which makes cycles
			at, patch = at&^(width-1), o.data[o.aim(random)&^(width-1):]
			patch = patch[:min(width, len(patch))]
		default:
			patch = []byte{o.data[at] + byte(random.IntN(17)-8)}
		}
		for i, b := range patch[:min(len(patch), len(o.data)-at)] {
			patches[at+i] = b
		}
	}
	swap := func() {
		for at, b := range patches {
			o.data[at], patches[at] = b, o.data[at]
		}
	}
	swap()
	return o.data, swap
}

// TestDamage spoils one file of each input in each round. Round n is the same
// in every run, and BTFULL_ROUNDS says how many there are.
func TestDamage(t *testing.T) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("BTFULL_ROUNDS"), "20"))
	must(t, err)
	for _, in := range inputs() {
		t.Run(in.name, func(t *testing.T) {
			originals := readSound(t, in.paths(t))
			for round := range max(rounds/in.cost, 1) {
				t.Run(strconv.Itoa(round), func(t *testing.T) { damageOne(t, originals, round) })
			}
		})
	}
}

// readSound checks that the files give a report, and returns them with what that read.
func readSound(t *testing.T, paths []string) (originals []*original) {
	var files []intake.File
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		o := &original{Reader: bytes.NewReader(data), name: filepath.Base(path), data: data}
		originals, files = append(originals, o), append(files, intake.File{Name: o.name, Data: o})
	}
	if got := throughEngine(t, files...); got.report == nil {
		t.Fatalf("the sound files give no report: %s", got.messages)
	}
	for _, o := range originals {
		slices.SortFunc(o.reads, func(a, b blob.Range) int { return cmp.Or(cmp.Compare(a.Off, b.Off), cmp.Compare(a.Len, b.Len)) })
		o.reads = slices.Compact(o.reads)
	}
	return originals
}

func damageOne(t *testing.T, originals []*original, round int) {
	random := rand.New(rand.NewPCG(uint64(round), uint64(len(originals[0].data))))
	victim := round % len(originals)
	var files []intake.File
	for i, o := range originals {
		data := o.data
		if i == victim {
			var undo func()
			data, undo = o.damage(random)
			defer undo()
		}
		files = append(files, file(o.name, data))
	}
	capped(t.Name(), func() {
		if got := throughEngine(t, files...); got.report == nil && victim > 0 {
			t.Errorf("damage to %s cost the whole report: %s", originals[victim].name, got.messages)
		}
	})
}
