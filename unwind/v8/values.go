package v8

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/btfull/btfull/unwind/cpu"
)

const (
	// maxArguments is how many are read of a call such as f(...list).
	maxArguments = 32
	// maxString is how many characters are shown, as in gdb.
	maxString = 200
	// maxProperties is V8's limit on the properties, and so the ancestors, of a map.
	maxProperties = 1024
)

// Argument is a value that a function was called with.
type Argument struct {
	Name string
	// Text is a primitive's value, or the kind of an object in brackets.
	Text string
}

// Arguments returns this and the arguments of a frame's outermost call.
func (p *Process) Arguments(state *cpu.State) []Argument {
	f, ok := p.frame(state)
	if !ok || f.bare || !p.isFunction(f.function) {
		return nil
	}
	count, err := p.memory.Word(f.fp - argumentCountSlot)
	if err != nil || count > math.MaxInt32 {
		return nil
	}
	names := append([]string{"this"}, p.parameters(p.field(f.function, "JSFunction__shared"))...)
	var args []Argument
	for i := range int(min(count, 1+maxArguments)) {
		arg := Argument{"arguments[" + strconv.Itoa(i-1) + "]", p.describe(p.word(f.fp, p.constants["off_fp_args"]+i*wordSize))}
		if i < len(names) {
			arg.Name = names[i]
		}
		args = append(args, arg)
	}
	if count > 1+maxArguments {
		args = append(args, Argument{"arguments.length", strconv.FormatUint(count-1, 10)})
	}
	return args
}

// parameters reads names from the source, since V8 keeps few of them. It stops at the first that is not plain.
func (p *Process) parameters(shared tagged) []string {
	s, scope := p.scriptOf(shared), p.field(shared, "SharedFunctionInfo__name_or_scope_info")
	if s == nil || !p.is(scope, "ScopeInfo") {
		return nil
	}
	slot := p.afterLocals(scope) + 3
	if p.Version == "13.6" {
		slot = 3
	}
	// A module's wrapper starts at 0, and its parameters are not in the source.
	start := p.scopeSlot(scope, slot).int()
	if start <= 0 {
		return nil
	}
	var names []string
	rest := strings.TrimPrefix(p.text(s.source, start, start+maxName), "(")
	for {
		rest = strings.TrimSpace(rest)
		end := strings.IndexFunc(rest, func(r rune) bool { return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if end <= 0 {
			return names
		}
		name, after := rest[:end], strings.TrimSpace(rest[end:])
		if strings.IndexAny(after, ",)=") != 0 || name == "async" {
			return names
		}
		names, rest = append(names, name), after[1:]
		if after[0] != ',' {
			return names
		}
	}
}

func (h *heap) describe(v tagged) string {
	switch kind := h.typeOf(v); {
	case v.isInt():
		return strconv.Itoa(v.int())
	case h.isString(v):
		text := h.text(v, 0, maxString)
		if length := h.length(v); text == "" && length != 0 {
			return "<unreadable string>"
		} else if length > maxString {
			return strconv.Quote(text) + "..."
		}
		return strconv.Quote(text)
	case h.is(v, "HeapNumber"):
		return formatNumber(math.Float64frombits(uint64(h.field(v, "HeapNumber__value"))))
	case h.is(v, "Oddball"):
		if text := h.text(h.at(v, oddballText), 0, maxString); slices.Contains([]string{"undefined", "null", "true", "false"}, text) {
			return text
		}
		return "<no value>"
	case h.is(v, "Hole"):
		return "<no value>"
	case h.is(v, "Symbol"):
		return "[Symbol]"
	case kind == typeBigInt:
		return "[BigInt]"
	case h.isFunction(v):
		return "[Function: " + h.functionName(h.field(v, "JSFunction__shared")) + "]"
	case h.is(v, "JSBoundFunction"):
		return "[Function: bound]"
	case h.is(v, "JSProxy"):
		return "[Proxy]"
	case h.is(v, "JSArray"):
		return "[Array(" + h.describeLength(h.at(v, arrayLength)) + ")]"
	case kind > h.constants["type_JSProxy"]:
		return "[" + h.className(v) + "]"
	case kind >= 0:
		return "<internal to V8>"
	default:
		return "<unreadable>"
	}
}

func (h *heap) describeLength(length tagged) string {
	if !length.isInt() {
		return "?"
	}
	return strconv.Itoa(length.int())
}

func formatNumber(n float64) string {
	if size := math.Abs(n); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity", "e-0", "e-").Replace(strconv.FormatFloat(n, 'g', -1, 64))
}

// className names an object's constructor, which the oldest of its map's ancestors holds.
func (h *heap) className(object tagged) string {
	at := h.at(object, 0)
	for i := 0; i < maxProperties && h.is(at, "Map") && h.spend(4); i++ {
		at = h.field(at, "Map__constructor_or_back_pointer")
	}
	if h.isFunction(at) {
		if name := h.functionName(h.field(at, "JSFunction__shared")); name != Anonymous {
			return name
		}
	}
	return "Object"
}

// property returns a plain field of an object that is not a dictionary.
func (h *heap) property(object tagged, name string) tagged {
	c, shape := h.constants, h.at(object, 0)
	descriptors := h.field(shape, "Map__instance_descriptors")
	count := h.number(shape, "Map__bit_field3", 4) & c["bit_field3_number_of_own_descriptors_mask"] >> (c["bit_field3_number_of_own_descriptors_shift"] & 63)
	for i := range min(count, maxProperties) {
		entry := c["DescriptorArray__header_size"] + i*c["prop_desc_size"]*wordSize
		details := h.at(descriptors, entry+wordSize).int()
		if details&c["prop_location_mask"] != 0 || h.text(h.at(descriptors, entry), 0, maxName) != name {
			continue
		}
		// The first fields are inside the object, and the others in an array.
		index := details & c["prop_index_mask"] >> (c["prop_index_shift"] & 63)
		word, size := h.number(shape, "Map__inobject_properties_start_or_constructor_function_index", 1)+index, h.number(shape, "Map__instance_size_in_words", 1)
		if word < size {
			return h.at(object, word*wordSize)
		}
		return h.at(h.field(object, "JSReceiver__raw_properties_or_hash"), arrayHeader+(word-size)*wordSize)
	}
	return unreadable
}

// Thrown describes the last argument of an exit frame, which for the
// runtime's Throw and ReThrow is the exception. It returns "" for other frames.
func (p *Process) Thrown(state *cpu.State) string {
	f, ok := p.frame(state)
	if !ok || f.typeName != "Exit" {
		return ""
	}
	thrown := p.word(f.fp, p.constants["off_fp_args"])
	return cmp.Or(p.Error(uint64(thrown)), p.describe(thrown))
}

// Error returns the class and message of the Error that a word points to, or "" if it is none.
func (p *Process) Error(word uint64) string {
	if object := tagged(word); p.is(object, "JSError") {
		return strings.TrimSuffix(p.className(object)+": "+p.text(p.property(object, "message"), 0, maxName), ": ")
	}
	return ""
}
