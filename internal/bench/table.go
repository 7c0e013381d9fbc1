package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// sample is one measurement.
type sample struct {
	name    string
	elapsed time.Duration
	// peak is the most memory in use, in bytes, or 0 if it was not measured.
	peak int64
}

// table holds one workload's samples.
type table struct {
	names   []string
	samples map[string][]sample
}

func (t *table) add(samples []sample) {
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

func median[T cmp.Ordered](samples []sample, field func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = field(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (t *table) seconds(name string) float64 {
	return median(t.samples[name], func(s sample) time.Duration { return s.elapsed }).Seconds()
}

func (t *table) speed(name, peer string) string {
	if t.samples[peer] == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f×", t.seconds(peer)/t.seconds(name))
}

func (t *table) memory(name string) string {
	peak := median(t.samples[name], func(s sample) int64 { return s.peak })
	if peak == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MiB", peak>>20)
}

func (t *table) print(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(columns, "\ttime\tspeed of gdb\tspeed of eu-stack\tpeak memory\t")
	for _, name := range t.names {
		fmt.Fprintf(columns, "%s\t%.3f s\t%s\t%s\t%s\t\n", name, t.seconds(name), t.speed(name, "gdb"), t.speed(name, "eu-stack"), t.memory(name))
	}
	return columns.Flush()
}
