package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// sample is one measurement.
type sample struct {
	name    string
	elapsed time.Duration
	// peak is the most memory in use, in bytes, or 0 if it was not measured.
	peak int64
	// stopped marks a program that was not waited for.
	stopped bool
}

func (s sample) time() string {
	switch {
	case s.stopped:
		return fmt.Sprintf("over %.0f s", s.elapsed.Seconds())
	case s.elapsed < time.Second:
		return fmt.Sprintf("%d ms", s.elapsed.Milliseconds())
	default:
		return fmt.Sprintf("%.2f s", s.elapsed.Seconds())
	}
}

func (s sample) memory() string { return fmt.Sprintf("%d MiB", s.peak>>20) }

// table holds samples by name.
type table struct {
	names   []string
	samples map[string][]sample
}

func (t *table) add(samples ...sample) {
	if t.samples == nil {
		t.samples = map[string][]sample{}
	}
	for _, s := range samples {
		if t.samples[s.name] == nil {
			t.names = append(t.names, s.name)
		}
		t.samples[s.name] = append(t.samples[s.name], s)
	}
}

// median returns the run of middle length, or a sample with no name if there was none.
func (t *table) median(name string) sample {
	runs := slices.SortedFunc(slices.Values(t.samples[name]), func(a, b sample) int { return cmp.Compare(a.elapsed, b.elapsed) })
	if len(runs) == 0 {
		return sample{}
	}
	return runs[len(runs)/2]
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeading(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// printTargets sets each of our measures beside its peer's.
func (t *table) printTargets(w workload) {
	gdb, euStack := t.median("gdb"), t.median("eu-stack")
	row := func(measure, ours string, peer sample, theirs string, ratio, target float64) {
		cells := []string{w.name, measure, ours, "", "", "", ""}
		if peer.name != "" {
			cells[3], cells[4] = peer.name+" "+theirs, fmt.Sprintf("%.1f×", ratio)
		}
		if peer.stopped {
			cells[4] = "over " + cells[4]
		}
		if peer.name != "" && target > 0 {
			cells[5], cells[6] = fmt.Sprintf("%.0f×", target), map[bool]string{true: "yes", false: "**no**"}[ratio >= target]
		}
		printRow(cells...)
	}
	speed := func(measure, name string, peer sample, target float64) {
		if s := t.median(name); s.name != "" {
			row(measure, s.time(), peer, peer.time(), float64(peer.elapsed)/float64(s.elapsed), target)
		}
	}
	memory := func(measure, name string, target float64) {
		if s := t.median(name); s.name != "" && w.memory > 0 {
			row(measure, s.memory(), gdb, gdb.memory(), float64(gdb.peak)/float64(s.peak), target)
		}
	}
	plainTarget := 1.0
	if euStack.elapsed > time.Second {
		plainTarget = 2
	}
	speed("`btfull --full`", "btfull --full", gdb, 3)
	speed("`btfull`", "btfull", euStack, plainTarget)
	speed("page, `frames`", "frames", gdb, w.frames)
	speed("page, `done`", "done", gdb, w.done)
	memory("memory, `btfull --full`", "btfull --full", w.memory)
	memory("memory, wasm", "frames", w.memory)
	memory("memory, whole tab", "done", 0)
}
