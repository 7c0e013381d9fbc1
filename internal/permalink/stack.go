package permalink

import (
	"encoding/binary"
	"slices"

	"github.com/btfull/btfull/internal/report"
)

// The steps that a stack is coded in. A higher one is an earlier frame.
const (
	stepEnd = iota
	stepNewFrame
	stepRepeat
	stepFirstKnown
)

// stackTable is the frames and stacks so far, each of which is stored once.
type stackTable struct {
	moduleStarts map[string]report.Addr
	lastPC       report.Addr
	frames       []knownFrame
	stacks       []knownStack

	// For the writer: frames by their main fields, and stacks by their frames' numbers.
	frameNumbers map[frameKey][]int
	stackNumbers map[string]uint64
	coded        int
}

type knownFrame struct {
	report.Frame
	textSize int
}

type knownStack struct {
	frames   []report.Frame
	textSize int
}

type frameKey struct {
	pc, offset             report.Addr
	function, file, module string
	line, column, skipped  int
}

func (t *stackTable) addModule(m *report.Module) {
	if t.moduleStarts == nil {
		t.moduleStarts = map[string]report.Addr{}
	}
	t.moduleStarts[m.Name] = m.Start
}

// expectedPC is what a frame's address is stored relative to.
func (t *stackTable) expectedPC(f *report.Frame) report.Addr {
	if start := t.moduleStarts[f.Module]; start != 0 && f.Offset != 0 {
		return start + f.Offset
	}
	return t.lastPC
}

// frameNumber returns the number that a frame has, or will have once it is coded.
func (t *stackTable) frameNumber(f *report.Frame) int {
	key := frameKey{f.PC, f.Offset, f.Function, f.File, f.Module, f.Line, f.Column, f.Skipped}
	for _, n := range t.frameNumbers[key] {
		if sameCall(&t.frames[n].Frame, f) {
			return n
		}
	}
	if t.frameNumbers == nil {
		t.frameNumbers, t.stackNumbers = map[frameKey][]int{}, map[string]uint64{}
	}
	t.frameNumbers[key] = append(t.frameNumbers[key], len(t.frames))
	known := knownFrame{Frame: *f}
	known.Args, known.Locals = nil, nil
	t.frames = append(t.frames, known)
	return len(t.frames) - 1
}

// sameCall compares all that a link stores of frames, but for their values.
func sameCall(a, b *report.Frame) bool {
	return a.PC == b.PC && a.Function == b.Function && a.File == b.File && a.Line == b.Line && a.Module == b.Module &&
		a.Inline == b.Inline && a.Trust == b.Trust && a.Column == b.Column && a.Kind == b.Kind && a.Internal == b.Internal &&
		a.Skipped == b.Skipped && a.Signature == b.Signature && a.Offset == b.Offset && a.Dir == b.Dir &&
		a.HideAddress == b.HideAddress && a.Signal == b.Signal && a.Scoped == b.Scoped
}

// stack codes a thread's frames as the number of an earlier stack, or as 0 and steps.
func (c *coder) stack(frames *[]report.Frame) field {
	return field{present: len(*frames) > 0, code: func() {
		var numbers []int
		var key []byte
		for i := range *frames {
			numbers = append(numbers, c.stacks.frameNumber(&(*frames)[i]))
			key = binary.AppendUvarint(key, uint64(numbers[len(numbers)-1]))
		}
		known := c.number(c.stacks.stackNumbers[string(key)])
		if known == 0 {
			before := c.shownText
			if c.reading {
				*frames = c.readSteps()
			} else {
				c.writeSteps(numbers, report.Recursions(*frames))
				c.stacks.stackNumbers[string(key)] = uint64(len(c.stacks.stacks) + 1)
			}
			c.stacks.stacks = append(c.stacks.stacks, knownStack{*frames, c.shownText - before})
		} else if i, ok := c.index(known-1, len(c.stacks.stacks)); ok {
			assign(c, frames, c.stacks.stacks[i].frames)
			c.spend(&c.shownText, uint64(c.stacks.stacks[i].textSize), maxShownText)
		}
		c.spend(&c.shown, uint64(len(*frames)), maxShown)
	}}
}

// codeNewFrame codes the next frame of the table.
func (c *coder) codeNewFrame() {
	before, f := c.shownText, &c.stacks.frames[c.stacks.coded]
	c.frame(&f.Frame)
	f.textSize, c.stacks.lastPC = c.shownText-before, f.PC
	c.shownText = before // useFrame charges for it
	c.stacks.coded++
}

func (c *coder) useFrame(n int) bool {
	return c.spend(&c.items, 1, maxItems) && c.spend(&c.shownText, uint64(c.stacks.frames[n].textSize), maxShownText)
}

func (c *coder) writeSteps(numbers []int, runs []report.Recursion) {
	for i := 0; i < len(numbers) && !c.failed(); {
		count := 0
		if len(runs) > 0 && i >= runs[0].Start+runs[0].Period {
			// Frames that are the same call may still differ, in how they were found.
			for i+count < runs[0].End() && numbers[i+count] == numbers[i+count-runs[0].Period] {
				count++
			}
			if i >= runs[0].End() {
				runs = runs[1:]
			}
		}
		switch {
		case count > 0:
			c.number(stepRepeat)
			c.number(uint64(runs[0].Period - 1))
			c.number(uint64(count))
		case numbers[i] == c.stacks.coded:
			c.number(stepNewFrame)
			c.codeNewFrame()
		default:
			c.number(uint64(stepFirstKnown + numbers[i]))
		}
		for range max(count, 1) {
			c.useFrame(numbers[i])
			i++
		}
	}
	c.number(stepEnd)
}

func (c *coder) readSteps() []report.Frame {
	var numbers []int
	add := func(n int) {
		if c.useFrame(n) {
			numbers = append(numbers, n)
		}
	}
	for step := c.number(0); step != stepEnd && !c.failed(); step = c.number(0) {
		switch step {
		case stepNewFrame:
			c.stacks.frames = append(c.stacks.frames, knownFrame{})
			c.codeNewFrame()
			add(c.stacks.coded - 1)
		case stepRepeat:
			back, _ := c.index(c.number(0), len(numbers))
			for count := c.number(0); count > 0 && !c.failed(); count-- {
				add(numbers[len(numbers)-1-back])
			}
		default:
			if n, ok := c.index(step-stepFirstKnown, len(c.stacks.frames)); ok {
				add(n)
			}
		}
	}
	if c.failed() {
		return nil
	}
	frames := make([]report.Frame, len(numbers))
	for i, n := range numbers {
		frames[i] = c.stacks.frames[n].Frame
	}
	return frames
}

// frameValues codes the values of a thread's frames, apart from the stack that it may share.
func (c *coder) frameValues(frames *[]report.Frame) field {
	var indexes []int
	for i := range *frames {
		if f := &(*frames)[i]; len(f.Args)+len(f.Locals) > 0 {
			indexes = append(indexes, i)
		}
	}
	values := list(c, &indexes, func(index *int) {
		var f report.Frame
		if !c.reading {
			f = (*frames)[*index]
		}
		c.values(index, &f)
		if i, ok := c.index(uint64(*index), len(*frames)); ok && c.reading {
			(*frames)[i].Args, (*frames)[i].Locals = f.Args, f.Locals
		}
	})
	return field{present: values.present, code: func() {
		if c.spend(&c.items, uint64(len(*frames)), maxItems) && c.reading {
			*frames = slices.Clone(*frames)
		}
		values.code()
	}}
}
