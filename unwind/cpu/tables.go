package cpu

import (
	"debug/elf"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
)

// AMD64 returns the table for x86-64.
func AMD64() *Arch {
	a := &Arch{
		Name: "x86-64", Machine: elf.EM_X86_64, WordSize: 8, Order: binary.LittleEndian,
		Names: strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"),
		PC:    16, SP: 7, FP: 6, LR: NoReg, Status: NoReg,
		CodeMask: math.MaxUint64, DataMask: math.MaxUint64,
		FrameRecords: []FrameRecord{{Pointer: 6, Return: 1, CallerSP: 2}},
	}
	a.Preserved = SetOf(a.List("rbx rbp r12 r13 r14 r15")...)
	a.ThreadState = a.List("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi - rip - - rsp")
	a.SignalFrames = []SignalFrame{{
		Trampolines: []string{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", "\xb8\x0f\x00\x00\x00\x0f\x05"},
		Context:     40, Zero: 8,
		Registers: a.List("r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip"),
		// The selectors cs, gs and fs; uc_link; and the top of uc_flags.
		Marks: []Mark{{144, 6, 0x33}, {-32, 8, 0}, {-39, 7, 0}},
	}}
	return a
}

// I386 returns the table for 32-bit x86.
func I386() *Arch {
	a := &Arch{
		Name: "i386", Machine: elf.EM_386, WordSize: 4, Order: binary.LittleEndian,
		Names: strings.Fields("eax ecx edx ebx esp ebp esi edi eip"),
		PC:    8, SP: 4, FP: 5, LR: NoReg, Status: NoReg,
		CodeMask: math.MaxUint32, DataMask: math.MaxUint32,
		FrameRecords: []FrameRecord{{Pointer: 5, Return: 1, CallerSP: 2}},
	}
	a.Preserved = SetOf(a.List("ebx ebp esi edi")...)
	a.ThreadState = a.List("ebx ecx edx esi edi ebp eax - - - - - eip - - esp")
	context := a.List("- - - - edi esi ebp esp ebx edx ecx eax - - eip")
	// ds and es, cs, and ss, as a 64-bit kernel sets them. The vDSO has the trampolines on others.
	marks := []Mark{{8, 2, 0x2b}, {12, 2, 0x2b}, {60, 2, 0x23}, {72, 2, 0x2b}}
	a.SignalFrames = []SignalFrame{
		{Trampolines: []string{"\x58\xb8\x77\x00\x00\x00\xcd\x80"}, Context: 4, Registers: context, Marks: marks},
		{Trampolines: []string{"\xb8\xad\x00\x00\x00\xcd\x80"}, Context: 12 + sigInfoSize + 20, Registers: context, Marks: marks},
	}
	return a
}

// ARM64 returns the table for AArch64.
func ARM64() *Arch {
	a := &Arch{
		Name: "aarch64", Machine: elf.EM_AARCH64, WordSize: 8, Order: binary.LittleEndian,
		Names: append(numbered("x", 31), "sp", "pc"),
		PC:    32, SP: 31, FP: 29, LR: 30, Status: NoReg, SavedFloat: 72,
		// Linux gives a process addresses above 48 bits only when it asks for them.
		CodeMask: 1<<48 - 1, DataMask: 1<<56 - 1,
		FrameRecords: []FrameRecord{{Pointer: 29, Return: 1}},
	}
	a.Preserved = SetOf(span(19, 29)...) | SetOf(span(FirstSavedFloat, RegCount-1)...)
	a.ThreadState = span(0, 32)
	a.SignalFrames = []SignalFrame{{
		Trampolines: []string{"\x68\x11\x80\xd2\x01\x00\x00\xd4"},
		Context:     sigInfoSize + 184, Zero: sigInfoSize + 8, Registers: a.ThreadState,
		Marks: []Mark{{280, 4, 0x46508001}, {284, 4, 528}}, // the header of the floating-point state
	}}
	return a
}

// ARM returns the table for 32-bit ARM.
func ARM() *Arch {
	a := &Arch{
		Name: "arm", Machine: elf.EM_ARM, WordSize: 4, Order: binary.LittleEndian,
		Names: append(numbered("r", 13), "sp", "lr", "pc", "cpsr"),
		PC:    15, SP: 13, FP: 11, LR: 14, Status: 16, SavedFloat: 264,
		CodeMask: math.MaxUint32 &^ 1, DataMask: math.MaxUint32,
		FrameRecords: []FrameRecord{
			{Pointer: 11, SavedFP: -1, CallerSP: 1}, // gcc
			{Pointer: 11, Return: 1},                // clang
			{Pointer: 7, Return: 1},                 // clang, Thumb
		},
	}
	a.Preserved = SetOf(span(4, 11)...) | SetOf(span(FirstSavedFloat, RegCount-1)...)
	a.ThreadState = span(0, 16)
	// In the ARM, old ARM, Thumb and Thumb-2 encodings.
	trampolines := func(call string) []string {
		return []string{
			call + "\x70\xa0\xe3\x00\x00\x00\xef", call + "\x70\xa0\xe3" + call + "\x00\x90\xef",
			call + "\x27\x00\xdf", "\x4f\xf0" + call + "\x07\x00\xdf",
		}
	}
	marks := []Mark{{200, 4, 0x56465001}, {204, 4, 288}} // the header of the floating-point state
	a.SignalFrames = []SignalFrame{
		{Trampolines: trampolines("\x77"), Context: 32, Registers: a.ThreadState, Marks: marks},
		{Trampolines: trampolines("\xad"), Context: sigInfoSize + 32, Registers: a.ThreadState, Marks: marks},
	}
	return a
}

const sigInfoSize = 128

// List turns names into registers; "-" stands for a word that is not tracked.
func (a *Arch) List(names string) []Reg {
	var regs []Reg
	for name := range strings.FieldsSeq(names) {
		regs = append(regs, a.Named(name))
	}
	return regs
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func span(first, last Reg) []Reg {
	var regs []Reg
	for r := first; r <= last; r++ {
		regs = append(regs, r)
	}
	return regs
}
