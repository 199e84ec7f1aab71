package hprof

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestASecondDumpInAFileIsNoted(t *testing.T) {
	w := newWriter(8)
	w.class(0x100, "Shop", 0, nil)
	if one, two := mustOpen(t, w.bytes()), mustOpen(t, slices.Concat(w.bytes(), w.bytes())); len(one.Notes) != 0 || len(two.Notes) != 1 || !strings.Contains(two.Notes[0], "more than one dump") {
		t.Errorf("one dump has the notes %q, and two %q", one.Notes, two.Notes)
	}
}

func TestAThreadsNameMayBeAnArray(t *testing.T) {
	w := newWriter(8)
	w.class(0x100, "java/lang/Thread", 0, nil, "name")
	w.instance(0x200, 0x100, 0x300)
	w.add(byte(tagPrimitiveArray), uint64(0x300), uint32(0), uint32(4), byte(5), []uint16{'m', 'a', 'i', 'n'})
	d := mustOpen(t, w.bytes())
	if got := d.Describe(d.addresses.find(0x200)); got != `thread "main"` {
		t.Errorf("got %s", got)
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for head, want := range map[string]string{"\x00\x12portable heap dump": "OpenJ9", "\x28\xb5\x2f\xfd": "zstd"} {
		if _, err := opener(t)([]byte(head + strings.Repeat("\x00", 100))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnArrayThatTheJVMCutHasItsTrueSize(t *testing.T) {
	const array, size, written = uint64(1 << 32), 6 << 30, (1<<32 - 1 - 18) / 8
	w := newWriter(8)
	w.class(0x100, "Shop", 0, []static{{"prices", array}})
	w.instance(array+size, 0x100)
	head := w.record(w.records, tagSegment, w.segments[0])
	head = w.encode(head, byte(tagSegment), uint32(0), uint32(18+8*written), byte(tagPrimitiveArray), array, uint32(0), uint32(written), byte(11))
	file, err := os.Create(t.TempDir() + "/sparse.hprof")
	if err != nil {
		t.Fatal(err)
	}
	_, headErr := file.Write(head)
	_, endErr := file.WriteAt(w.record(nil, tagEnd, nil), int64(len(head)+8*written))
	d, err := Open(t.Context(), file.Name(), func(string) {})
	if err = errors.Join(headErr, endErr, file.Close(), err); err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if d.Suspects[0].Retained < size || d.Suspects[0].Retained > size+64 || !strings.Contains(d.Notes[0], "6.00 GiB") {
		t.Errorf("%+v, with the notes %q", d.Suspects[0], d.Notes)
	}
}
