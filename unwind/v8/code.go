package v8

import (
	"slices"

	"github.com/btfull/btfull/internal/cursor"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxCodeSize is how far back the start of a function's machine code is sought.
	maxCodeSize = 4 << 20
	// maxInlined is far above the optimisers' own limits.
	maxInlined = 64
	// exitSize is that of each call of the deoptimiser, at the end of optimised code.
	exitSize = 4
)

// compiled is a place in the machine code of a Code object.
type compiled struct {
	object     tagged
	kind       int
	start, end cpu.Addr
	cpu.Site
}

// codeAt searches backwards for the header of the code around a site. The
// function's own pointer will not do: it may have been compiled again since.
func (h *heap) codeAt(site cpu.Site) compiled {
	pc, header := site.LookupPC(), cpu.Addr(h.constants["InstructionStream__instruction_start"])
	for at := pc &^ 15; pc-at < maxCodeSize && h.spend(1); at -= 16 {
		if _, err := h.memory.Word(at); err != nil {
			break
		}
		code := h.word(at, streamCode)
		if !h.word(at, 0).isObject() || cpu.Addr(h.field(code, "Code__instruction_start")) != at+header || !h.is(code, "Code") {
			continue
		}
		start := at + header
		if end := start + cpu.Addr(h.number(code, "Code__instruction_size", 4)); pc >= start && pc < end {
			return compiled{object: code, kind: h.number(code, "Code__flags", 4) & h.constants["CodeKindFieldMask"], start: start, end: end, Site: site}
		}
		break
	}
	return compiled{}
}

// position is an offset in a script and the call that was inlined there, each plus one.
type position uint64

func (p position) offset() int   { return int(p>>1&(1<<30-1)) - 1 }
func (p position) inlining() int { return int(p>>31&(1<<16-1)) - 1 }

func zigzag(c *cursor.Cursor) int64 {
	n := c.ULEB()
	return int64(n>>1) ^ -int64(n&1)
}

// positionAt returns a position table's last entry at or before an offset in the code.
func (h *heap) positionAt(table tagged, offset int) position {
	var found position
	c := h.cursor(h.bytes(table))
	for at := int64(-1); c.Len() > 0; {
		// The sign tells statements from expressions.
		step := zigzag(&c)
		at += max(step, -step-1)
		if at > int64(offset) {
			break
		}
		found += position(zigzag(&c))
	}
	if isExternal := found&1 != 0; isExternal || c.Err() != nil {
		return 0
	}
	return found
}

func (h *heap) inBytecode(shared, bytecode tagged, offset int) place {
	return place{shared, h.positionAt(h.field(bytecode, "BytecodeArray__positions"), offset).offset()}
}

// baselineOffset finds the bytecode that baseline code stands for. Its table
// has the length of the prologue, then that of each bytecode's machine code.
func (h *heap) baselineOffset(code compiled, array tagged) int {
	const prefixes, scales = 4, 3 // Wide and ExtraWide, and both again with a breakpoint
	lengths := h.cursor(h.bytes(h.field(code.object, "Code__source_position_table")))
	bytecode := h.cursor(h.read(array.addr()+cpu.Addr(h.constants["BytecodeArray__data"]), h.at(array, wordSize).int()))
	offset, count := -1, len(h.bytecodeSizes)/scales
	for end := code.start + cpu.Addr(lengths.ULEB()); end <= code.LookupPC(); end += cpu.Addr(lengths.ULEB()) {
		offset = int(bytecode.Offset())
		operation, scale := int(bytecode.U8()), 0
		if operation < prefixes {
			operation, scale = int(bytecode.U8()), 1+operation%2
		}
		if operation >= count || bytecode.Err() != nil || lengths.Len() == 0 {
			return noOffset
		}
		bytecode.Skip(uint64(h.bytecodeSizes[scale*count+operation]) - 1)
	}
	return offset
}

// deoptimisation is the array that tells how to turn optimised frames back into the interpreter's.
type deoptimisation struct {
	*heap
	array tagged
}

// afterInlining returns the elements from the inlining positions on: the start
// of the exits, two counts, and then three for each exit.
func (d deoptimisation) afterInlining(index int) tagged {
	return d.element(d.array, d.constants["DeoptimizationDataInliningPositionsIndex"]+index)
}

func (d deoptimisation) translation(exit int) int { return d.afterInlining(4 + 3*exit + 1).int() }
func (d deoptimisation) callPC(exit int) int      { return d.afterInlining(4 + 3*exit + 2).int() }

func (d deoptimisation) literal(index int) tagged {
	return d.element(d.element(d.array, d.constants["DeoptimizationDataLiteralArrayIndex"]), index)
}

func (h *heap) optimisedPlaces(code compiled, outer tagged) []place {
	d := deoptimisation{h, h.field(code.object, "Code__deoptimization_data")}
	unknown := []place{{outer, -1}}
	isMaglev := code.kind == h.constants["CodeKindBaseline"]+1
	if isMaglev && h.Version == "13.6" {
		if places := d.translatedPlaces(h.exitOfCall(code)); places != nil {
			return places
		}
		return unknown
	}
	offset := int(code.LookupPC() - code.start)
	// A frame that awaits deoptimisation has had its return address replaced by an exit's.
	if past := int(code.PC-code.start) - d.afterInlining(1).int(); past >= 0 {
		offset = d.callPC(past/exitSize) - 1
		if isMaglev || offset < 0 || past%exitSize != 0 {
			return unknown
		}
	}
	var places []place
	at, inlinings := h.positionAt(h.field(code.object, "Code__source_position_table"), offset), h.bytes(d.afterInlining(0))
	for at.inlining() >= 0 {
		const recordSize = 16
		record := h.cursor(inlinings)
		record.Skip(uint64(at.inlining()) * recordSize)
		caller, shared := position(record.U64()), outer
		if index := int(record.Int(4)); index >= 0 {
			shared = d.literal(index)
		}
		if record.Err() != nil || len(places) == maxInlined || !h.is(shared, "SharedFunctionInfo") {
			return unknown
		}
		places, at = append(places, place{shared, at.offset()}), caller
	}
	return append(places, place{outer, at.offset()})
}

// exitOfCall finds a return address in the safepoint table that follows Maglev's code, or returns -1.
func (h *heap) exitOfCall(code compiled) int {
	const headerSize = 16
	header := h.cursor(h.read(code.end, headerSize))
	header.Skip(4)
	count, sizes := int(header.U32()), int(header.U32())
	registerSize, pcSize, indexSize := sizes>>1&7, sizes>>4&7, sizes>>7&7
	if hasExits := sizes&1 != 0; !hasExits || code.Exact {
		return -1
	}
	offset := uint64(code.PC - code.start)
	for c := h.cursor(h.read(code.end+headerSize, count*(2*pcSize+indexSize+1+registerSize))); c.Len() > 0; c.Skip(uint64(1 + registerSize)) {
		if call, exit, replaced := c.Uint(pcSize), c.Uint(indexSize), c.Uint(pcSize); offset == call || offset == replaced-1 {
			return int(exit) - 1
		}
	}
	return -1
}

// operation is a step of a translation, with its first operands.
type operation struct {
	code     int
	operands [3]uint64
}

func (h *heap) nextOperation(c *cursor.Cursor) operation {
	op := operation{code: int(c.U8())}
	if match := len(h.operandCounts)/4 - 1; op.code > match {
		// The short form of the last operation holds its operand.
		return operation{match, [3]uint64{uint64(op.code - match - 1)}}
	}
	for i := range int(h.operandCounts[4*op.code]) {
		if operand := c.ULEB(); i < len(op.operands) {
			op.operands[i] = operand
		}
	}
	return op
}

// translatedPlaces reads the interpreter's frames from an exit's translation.
// It is the only record of them for the Maglev of V8 13.6, which keeps no positions.
func (d deoptimisation) translatedPlaces(exit int) []place {
	const interpretedCodes, javaScriptCodes, protectedLiterals = 2, 4, 2
	start := d.translation(exit)
	if exit < 0 || start < 0 || d.operandCounts == nil {
		return nil
	}
	own := d.cursor(d.bytes(d.element(d.array, 0)))
	earlier := own
	own.Skip(uint64(start))
	begin := d.nextOperation(&own)
	// A run of operations may be given as the same as an earlier translation's, at the same places.
	earlier.Skip(uint64(start) - begin.operands[0])
	d.nextOperation(&earlier)
	var places []place
	for same, frames := uint64(0), min(begin.operands[2]>>1, maxInlined); frames > 0; {
		op := d.nextOperation(&earlier)
		if same == 0 {
			if next := d.nextOperation(&own); next.code == len(d.operandCounts)/4-1 {
				same = next.operands[0]
			} else {
				op, same = next, 1
			}
		}
		same--
		if own.Err() != nil || !d.spend(1) || same > maxTable {
			return nil
		}
		if op.code >= javaScriptCodes {
			continue
		}
		// These operands have their sign in the lowest bit.
		at := place{d.literal(int(op.operands[1] >> 1)), -1}
		if !d.is(at.shared, "SharedFunctionInfo") {
			return nil
		}
		if op.code < interpretedCodes {
			bytecode := d.element(d.element(d.array, protectedLiterals), int(op.operands[2]>>1))
			at = d.inBytecode(at.shared, bytecode, int(op.operands[0]>>1)*(1-2*int(op.operands[0]&1)))
		}
		places, frames = append(places, at), frames-1
	}
	slices.Reverse(places)
	return places
}
