package insn_test

import (
	"testing"

	"github.com/btfull/btfull/unwind/cpu"
	"github.com/btfull/btfull/unwind/insn"
)

func TestTheReturnAfterAnInstructionWithoutOperands(t *testing.T) {
	for name, code := range map[string]string{"endbr64": "\xf3\x0f\x1e\xfa", "vzeroupper": "\xc5\xf8\x77", "vzeroall": "\xc5\xfc\x77"} {
		memory := cpu.Bytes{Start: 0x1000, Data: append([]byte(code+"\xc3"), make([]byte, 16)...)}
		decoder := insn.NewDecoder(cpu.AMD64(), memory)
		if in := decoder.At(0x1000, false); in.Flow != insn.Next || decoder.At(in.End(), false).Flow != insn.Return {
			t.Errorf("%s: %+v", name, in)
		}
	}
}
