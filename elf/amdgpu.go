package elf

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// gpuProcessors has LLVM's names by EF_AMDGPU_MACH, in rows of 16.
const gpuProcessors = `
- r600 r630 rs880 rv670 rv710 rv730 rv770 cedar cypress juniper redwood sumo barts caicos cayman
turks - - - - - - - - - - - - - - -
gfx600 gfx601 gfx700 gfx701 gfx702 gfx703 gfx704 - gfx801 gfx802 gfx803 gfx810 gfx900 gfx902 gfx904 gfx906
gfx908 gfx909 gfx90c gfx1010 gfx1011 gfx1012 gfx1030 gfx1031 gfx1032 gfx1033 gfx602 gfx705 gfx805 gfx1035 gfx1034 gfx90a
gfx940 gfx1100 gfx1013 gfx1150 gfx1103 gfx1036 gfx1101 gfx1102 gfx1200 gfx1250 gfx1151 gfx941 gfx942 - gfx1201 gfx950
gfx1310 gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx1152 - gfx1154 gfx1153 gfx12-generic gfx1251 gfx12-5-generic gfx1172 gfx1170 gfx1171 gfx9-4-generic
- - gfx11-7-generic gfx13-generic`

const (
	osABIAMDHSA = 64
	// From this ABI version on (code object v4), a feature has two bits: unsupported, any, off or on.
	twoBitFeatures = 2
)

// GPUTarget returns the target id of AMD GPU code, such as "gfx90a:sramecc+:xnack-",
// or "" for another machine. A feature is left out if the code runs with and without it.
func (f *File) GPUTarget() string {
	if f.Machine != elf.EM_AMDGPU {
		return ""
	}
	names, processor := strings.Fields(gpuProcessors), int(f.Flags&0xff)
	target := fmt.Sprintf("processor-%#x", processor)
	if processor < len(names) && names[processor] != "-" {
		target = names[processor]
	}
	sramecc, xnack := f.Flags>>10&3, f.Flags>>8&3
	if f.OSABI != osABIAMDHSA || f.ABIVersion < twoBitFeatures {
		sramecc, xnack = f.Flags>>9&1*3, f.Flags>>8&1*3
	}
	return target + [4]string{2: ":sramecc-", 3: ":sramecc+"}[sramecc] + [4]string{2: ":xnack-", 3: ":xnack+"}[xnack]
}

// Kernels returns the entry points of AMD GPU code, by address: the functions that have a descriptor NAME.kd.
func (t *Symbols) Kernels() []Symbol {
	var functions []Symbol
	described := map[string]bool{}
	for _, s := range t.byAddr {
		symbol := t.expand(s)
		if name, ok := strings.CutSuffix(symbol.Name, ".kd"); ok {
			described[name] = true
		} else if symbol.Type == elf.STT_FUNC {
			functions = append(functions, symbol)
		}
	}
	return slices.DeleteFunc(functions, func(s Symbol) bool { return !described[s.Name] })
}
