package symbols

import (
	"testing"

	"jtop/internal/jvm/proc"
)

type mappedProcess struct {
	Process
	mappings []proc.Mapping
}

func (p mappedProcess) NamedMappings() ([]proc.Mapping, error) { return p.mappings, nil }

// These are the mappings of a library that lld has laid out for 64 KiB pages, on a kernel with smaller ones.
func TestCodeThatSharesThePageOfItsHeader(t *testing.T) {
	var mappings []proc.Mapping
	bases := []uint64{0x100000, 0x140000}
	for _, base := range bases {
		for _, m := range []proc.Mapping{
			{Start: 0, End: 0x1000}, {Start: 0x1000, End: 0x10000, Offset: 0x1000},
			{Start: 0x10000, End: 0x11000, Executable: true}, {Start: 0x11000, End: 0x20000, Offset: 0x11000},
			{Start: 0x20000, End: 0x21000},
		} {
			m.Start, m.End, m.Path = base+m.Start, base+m.End, "/small.so"
			mappings = append(mappings, m)
		}
	}
	libraries := NewLibraries(mappedProcess{mappings: mappings})
	defer libraries.Close()
	for _, base := range bases {
		if got := libraries.At(base + 0x105b4); got == nil || got.first.Start != base {
			t.Errorf("the code of the library at %x belongs to %+v", base, got)
		}
	}
}
