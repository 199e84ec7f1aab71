package hotspot

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"jtop/internal/jvm/proc"
)

// flatMemory is an address space that begins at 0.
type flatMemory struct {
	proc.Memory
	data []byte
}

func (m flatMemory) Read(address uint64, into []byte) error {
	_, err := bytes.NewReader(m.data).ReadAt(into, int64(address))
	return err
}

// Any user can map a file named libjvm.so, and `jtop list` reads them all.
func TestALibraryWithEndlessTablesIsNoJVM(t *testing.T) {
	const (
		count     = 5000
		dynamicAt = 64 + 2*56
		hashAt    = 64 + 2*56 + 4*16
		symbolsAt = 64 + 2*56 + 4*16 + 8
	)
	names, symbols := []byte("gHotSpotVMStructs\x00"), []elf.Sym64{{Shndx: 1, Value: 1}}
	for len(symbols) < count {
		symbols = append(symbols, elf.Sym64{Name: uint32(len(names)), Shndx: 1, Value: 1})
		names = fmt.Appendf(names, "gHotSpotVM%d\x00", len(symbols))
	}
	var library []byte
	for _, part := range []any{
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F'}, Machine: uint16(elf.EM_X86_64), Phoff: 64, Phnum: 2},
		[]elf.Prog64{{Type: uint32(elf.PT_LOAD)}, {Type: uint32(elf.PT_DYNAMIC), Vaddr: dynamicAt, Memsz: 4 * 16}},
		[]elf.Dyn64{
			{Tag: int64(elf.DT_HASH), Val: hashAt}, {Tag: int64(elf.DT_SYMTAB), Val: symbolsAt},
			{Tag: int64(elf.DT_STRTAB), Val: symbolsAt + count*elf.Sym64Size}, {Tag: int64(elf.DT_STRSZ), Val: uint64(len(names))},
		},
		[]uint32{0, count}, symbols, names,
	} {
		library, _ = binary.Append(library, binary.LittleEndian, part)
	}
	image, err := proc.ReadImage(flatMemory{data: library}, 0)
	if err != nil {
		t.Fatal(err)
	}
	if exports, err := tableExports(image); !errors.Is(err, ErrNotJVM) {
		t.Errorf("kept %d names (%v)", len(exports), err)
	}
}
