package diagnose

import (
	"strings"

	"github.com/btfull/btfull/internal/dump"
	"github.com/btfull/btfull/internal/module"
	"github.com/btfull/btfull/internal/report"
	"github.com/btfull/btfull/unwind/cpu"
)

const (
	pageSize = 4096
	// libcDataReach covers the start of glibc's .bss, from its dynamic section on.
	libcDataReach = 32 << 10
)

// abortMessage reads glibc's __abort_msg, which points at a mapping of its
// own: the mapping's size as an int, then the text.
func (p *process) abortMessage() []report.Finding {
	home := p.moduleWhere(func(m *module.Module) bool {
		return strings.HasPrefix(m.Name, "libc.so.6") || strings.HasPrefix(m.Name, "libc-2.")
	})
	if home == nil {
		home = p.modules.At(p.top[0].PC)
		if home == nil || home.Role == dump.VDSO {
			home = p.moduleWhere(func(m *module.Module) bool { return m.Role == dump.Executable })
		}
		return FromMessage(p.messageAt(p.word(addressOf(home, "__abort_msg"), 0)))
	}
	if variable := addressOf(home, "__abort_msg"); variable != 0 {
		return FromMessage(p.messageAt(p.word(variable, 0)))
	}
	for i := 0; home.Dynamic != 0 && p.Arch.Words(i) < libcDataReach; i++ {
		// Every message of glibc's ends its line.
		if message := p.messageAt(p.word(home.Dynamic, i)); strings.HasSuffix(message, "\n") {
			return FromMessage(message)
		}
	}
	return nil
}

func (p *process) messageAt(addr cpu.Addr) string {
	const maxMapping = 64 << 10
	if addr%pageSize != 0 || !p.writable(addr) {
		return ""
	}
	if size := p.int32(addr); size <= 0 || size%pageSize != 0 || size > maxMapping {
		return ""
	}
	return dump.String(p.modules, addr+4, maxMessage)
}
