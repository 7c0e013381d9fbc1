// Package v8 steps through the frames of the V8 JavaScript engine, as Node.js
// builds it for x86-64, and reads their functions, positions and arguments.
package v8

import (
	stdelf "debug/elf"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/btfull/btfull/elf"
)

const (
	// constantPrefix starts the names of the int32 variables that describe a build to debuggers.
	constantPrefix  = "v8dbg_"
	versionPrefix   = "_ZN2v88internal7Version6"
	bytecodeSizes   = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
	operandCounts   = "_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts"
	maxSymbolLength = 4096
)

// Places that are the same in every version of [gaps], and that none exports.
const (
	argumentCountSlot = 24 // below the frame pointer
	streamCode        = 8
	scriptLineOffset  = 24
	scriptFirstColumn = 32
	externalData      = 24
	oddballText       = 16
	arrayLength       = 24
	typeBigInt        = 129
	uncachedExternal  = 0x10
	functionTypes     = 17
)

// gaps returns what a version does not export, or nil for one that is not understood.
func gaps(version string) map[string]int {
	switch version {
	case "11.3": // Node 20
		return map[string]int{
			"BytecodeArray__positions": 32, "Code__instruction_start": 40, "Code__flags": 48, "Code__instruction_size": 56,
			"SharedFunctionInfo__script": 32,
		}
	case "12.4", "13.6": // Node 22 and 24
		return map[string]int{"BytecodeArray__positions": 24, "Code__deoptimization_data": 8, "Code__source_position_table": 16}
	}
	return nil
}

// Layout is how one build of V8 arranges its frames and objects.
type Layout struct {
	// Version is V8's own, as in "12.4".
	Version string
	// constants has the exported names without their prefix, and without the C++ type after a field or class.
	constants  map[string]int
	frameTypes map[uint64]string
	// These two are nil in a stripped file.
	bytecodeSizes, operandCounts []byte
}

// Has reports whether a file seems to hold V8. It reads next to nothing.
func Has(file *elf.File) bool { return file.MayExport(constantPrefix + "SmiTag") }

// ReadLayout reads the layout from a file that holds V8. Its error names a build that is not understood.
func ReadLayout(file *elf.File, symbols *elf.Symbols) (*Layout, error) {
	l := &Layout{constants: map[string]int{}, frameTypes: map[uint64]string{}}
	for _, s := range symbols.WithPrefix(constantPrefix, versionPrefix, bytecodeSizes, operandCounts) {
		data := make([]byte, min(max(s.Size, 4), maxSymbolLength))
		if segment := file.SegmentAt(s.Addr); segment != nil {
			_, _ = file.SegmentData(segment).ReadAt(data, int64(s.Addr-segment.Addr)) // A zero is not stored.
		}
		switch name, _, _ := strings.Cut(s.Name, "@"); name {
		case bytecodeSizes:
			l.bytecodeSizes = data
		case operandCounts:
			l.operandCounts = data
		default:
			l.add(strings.TrimPrefix(name, constantPrefix), int(int32(file.Order.Uint32(data))))
		}
	}
	l.Version = fmt.Sprintf("%d.%d", l.constants[versionPrefix+"major_E"], l.constants[versionPrefix+"minor_E"])
	missing := gaps(l.Version)
	switch {
	case len(l.frameTypes) == 0:
		return nil, errors.New("a V8 that does not describe its frames")
	case file.Machine != stdelf.EM_X86_64:
		return nil, fmt.Errorf("V8 %s on %s", l.Version, strings.ToLower(strings.TrimPrefix(file.Machine.String(), "EM_")))
	case missing == nil:
		return nil, fmt.Errorf("V8 %s", l.Version)
	case l.constants["TaggedSize"] != wordSize:
		return nil, fmt.Errorf("V8 %s with compressed pointers", l.Version)
	}
	maps.Copy(l.constants, missing)
	return l, nil
}

func (l *Layout) add(name string, value int) {
	parts := strings.Split(name, "__")
	if frame, ok := strings.CutPrefix(name, "frametype_"); ok {
		l.frameTypes[uint64(value)] = strings.TrimSuffix(frame, "Frame")
	} else if class, ok := strings.CutPrefix(parts[0], "class_"); ok && len(parts) > 1 {
		l.constants[class+"__"+parts[1]] = value
	} else {
		l.constants[parts[0]] = value
	}
}
