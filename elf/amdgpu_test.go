package elf_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/btfull/btfull/elf"
	"github.com/btfull/btfull/internal/crashtest"
)

func TestGPUTargetsAreLLVMs(t *testing.T) {
	crashtest.Need(t, "yaml2obj", "llvm-readobj")
	yaml := crashtest.Command(t.Context(), "yaml2obj")
	yaml.Stdin = strings.NewReader("--- !ELF\nFileHeader: {Class: ELFCLASS64, Data: ELFDATA2LSB, OSABI: ELFOSABI_AMDGPU_HSA, Type: ET_DYN, Machine: EM_AMDGPU}\n")
	object, err := yaml.Output()
	if err != nil {
		t.Fatal(err)
	}
	argv, dir := []string{"llvm-readobj", "--file-headers"}, t.TempDir()
	var got []string
	for i := range uint32(0x100) {
		// Each processor comes with other features, in code object v3 or v4.
		const abiVersionAt, flagsAt = 8, 48
		object[abiVersionAt] = byte(2 - i%3/2)
		binary.LittleEndian.PutUint32(object[flagsAt:], i|i*7%(4<<(2*(object[abiVersionAt]-1)))<<8)
		f, err := elf.Open(bytes.NewReader(object), int64(len(object)))
		if err != nil {
			t.Fatal(err)
		}
		got, argv = append(got, f.GPUTarget()), append(argv, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(argv[len(argv)-1], object, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, err := crashtest.Command(t.Context(), argv...).Output()
	if err != nil {
		t.Fatal(err)
	}
	compared, processor := 0, regexp.MustCompile(`EF_AMDGPU_MACH_(?:R600|AMDGCN)_(\w+)`)
	for i, header := range strings.Split(string(out), "File: ")[1:] {
		name := processor.FindStringSubmatch(header)
		if name == nil {
			continue
		}
		want := strings.ReplaceAll(strings.ToLower(name[1]), "_", "-")
		for _, feature := range []string{"SRAMECC", "XNACK"} {
			for flag, sign := range map[string]string{"_ON_V4": "+", "_OFF_V4": "-", "_V3": "+"} {
				if strings.Contains(header, feature+flag) {
					want += ":" + strings.ToLower(feature) + sign
				}
			}
		}
		compared++
		if got[i] != want {
			t.Errorf("processor %#x: got %s, want %s", i, got[i], want)
		}
	}
	t.Logf("compared %d processors", compared)
	if compared < 48 || !strings.HasPrefix(got[0xff], "processor-0xff") {
		t.Errorf("compared %d processors, and an unknown one is %s", compared, got[0xff])
	}
}
