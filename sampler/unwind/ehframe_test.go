package unwind

import (
	"bufio"
	"bytes"
	"debug/elf"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/jvm/proc"
)

// loadLibrary lays a shared object out as the dynamic linker would at address 0.
func loadLibrary(t testing.TB, path string) (*flatMemory, *proc.Image) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	memory := &flatMemory{}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			memory.Data = append(memory.Data, make([]byte, segment.Vaddr+segment.Filesz-uint64(len(memory.Data)))...)
			if _, err := segment.ReadAt(memory.Data[segment.Vaddr:], 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	image, err := proc.ReadImage(memory, 0)
	if err != nil {
		t.Fatal(err)
	}
	return memory, image
}

func run(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	output, err := exec.Command(name, args...).Output()
	if err != nil {
		t.Fatal(name, err)
	}
	return output
}

func TestCallFrameRulesAgreeWithReadelf(t *testing.T) {
	libc := strings.TrimSpace(string(run(t, "cc", "-print-file-name=libc.so.6")))
	memory, image := loadLibrary(t, libc)
	var columns []string
	var functionEnd uint64
	compared := 0
	for lines := bufio.NewScanner(bytes.NewReader(run(t, "readelf", "--debug-dump=no-follow-links,frames-interp", libc))); lines.Scan(); {
		row := strings.Fields(lines.Text())
		if _, end, isFunction := strings.Cut(lines.Text(), ".."); isFunction {
			functionEnd, _ = strconv.ParseUint(end, 16, 64)
		} else if len(row) > 0 && row[0] == "LOC" {
			columns = row
		}
		if len(row) != len(columns) || len(row) < 3 || row[len(row)-1] != "c-8" || !strings.HasPrefix(row[1], "rsp+") && !strings.HasPrefix(row[1], "rbp+") {
			continue
		}
		pc, _ := strconv.ParseUint(row[0], 16, 64)
		if pc == 0 || pc >= functionEnd {
			continue
		}
		entry, err := findFrameEntry(memory, image, pc)
		if err != nil {
			t.Fatalf("%x: %v", pc, err)
		}
		got, _, err := entry.ruleAt(pc, &x86Conventions)
		var offset int64
		_, _ = fmt.Sscan(row[1][3:], &offset)
		cfa := value{base: map[string]register{"rsp": rsp, "rbp": rbp}[row[1][:3]]}.plus(offset)
		want := rule{pc: cfa.plus(-8).loaded(), sp: cfa, fp: got.fp}
		if i := slices.Index(columns, "rbp"); i < 0 || row[i] == "u" {
			want.fp = value{base: rbp}
		} else if _, err := fmt.Sscanf(row[i], "c%d", &offset); err == nil {
			want.fp = cfa.plus(offset).loaded()
		}
		compared++
		if err != nil || got != want {
			t.Fatalf("%v: got %v, %v", row, got, err)
		}
	}
	if compared < 5000 {
		t.Errorf("compared only %d rows", compared)
	}
}

func FuzzFrameEntry(f *testing.F) {
	// A CIE, and at 24 an FDE of a function with a frame pointer.
	memory, _ := assemble(f, "14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000"+
		"1c000000 1c000000 e0ffffff 20000000 00 41 0e10 8602 43 0d06 0a 0b 0f03 7678 06")
	f.Add(memory.Data, uint8(24), uint8(9))
	f.Fuzz(func(_ *testing.T, data []byte, at, pc uint8) {
		if entry, ok := readFrameEntry(&flatMemory{Start: codeStart, Data: data}, codeStart+uint64(at)); ok {
			_, _, _ = entry.ruleAt(entry.start+uint64(pc), &x86Conventions)
		}
	})
}
