package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

const (
	librarySource = `
__attribute__((noipa)) static int hidden(int x) __asm__("_ZN4shop4Cart5totalEi");
static int hidden(int x) { return x * 3; }
int exported(int x) { return hidden(x) + 1; }
static volatile int counter = 7;
int count(void) { return counter; }
`
	hostSource = `
#include <stdio.h>
int exported(int);
int main(void) { puts("ready"); fflush(stdout); return exported(getchar()); }
`
)

func compile(t *testing.T, source string, args ...string) {
	t.Helper()
	cc := exec.Command("cc", append([]string{"-O2", "-Wall", "-Werror", "-x", "c", "-", "-x", "none"}, args...)...)
	cc.Stdin = strings.NewReader(source)
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, output)
	}
}

// host runs a process that has loaded a small library, and returns the addresses in the library's file.
func host(t *testing.T, strip bool) (process *proc.Process, library string, addresses map[string]uint64) {
	t.Helper()
	library = filepath.Join(t.TempDir(), "libshop.so")
	compile(t, librarySource, "-shared", "-fPIC", "-o", library)
	compile(t, hostSource, library, "-o", library+".host")
	addresses = addressesIn(t, library)
	if strip {
		must(t, exec.Command("strip", library).Run())
	}
	process, _ = start(t, library+".host")
	return process, library, addresses
}

func addressesIn(t *testing.T, library string) map[string]uint64 {
	file, err := elf.Open(library)
	must(t, err)
	defer file.Close()
	symbols, _ := file.Symbols()
	addresses := map[string]uint64{}
	for _, symbol := range symbols {
		addresses[symbol.Name] = symbol.Value
	}
	return addresses
}

func baseOf(t *testing.T, process *proc.Process, library string) uint64 {
	mappings, err := process.NamedMappings()
	must(t, err)
	for _, mapping := range mappings {
		if mapping.Path == library {
			return mapping.Start
		}
	}
	t.Fatal(library, "is not mapped")
	return 0
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNamesFunctionsOfADeletedLibrary(t *testing.T) {
	for _, strip := range []bool{false, true} {
		process, library, addresses := host(t, strip)
		must(t, os.Remove(library))
		libraries, base := NewLibraries(process), baseOf(t, process, library)
		defer libraries.Close()
		hidden := addresses["_ZN4shop4Cart5totalEi"]
		want, counter := map[uint64]string{addresses["exported"]: "exported", hidden: "shop::Cart::total"}, base+addresses["counter"]
		if strip {
			want[hidden], counter = fmt.Sprintf("libshop.so+0x%x", hidden), 0
		}
		for address, name := range want {
			got := libraries.At(base+address).Method(base+address+1, base+address)
			if got != (profile.Method{Name: name, File: "libshop.so", Origin: profile.Native}) {
				t.Errorf("stripped %t: got %+v, want %s", strip, got, name)
			}
		}
		if got := libraries.Variables(base)("counter"); got != counter {
			t.Errorf("stripped %t: the variable is at %x, want %x", strip, got, counter)
		}
	}
}

// damagedProcess shows a library whose file and memory are damaged at random.
type damagedProcess struct {
	*proc.Process
	random *rand.Rand
	file   string
}

func (p damagedProcess) damage(data []byte) {
	for range p.random.IntN(1 + len(data)/40) {
		data[p.random.IntN(len(data))] = byte(p.random.Uint32())
	}
}

func (p damagedProcess) Read(address uint64, into []byte) error {
	defer p.damage(into)
	return p.Process.Read(address, into)
}

func (p damagedProcess) OpenMapped(proc.Mapping) (*os.File, error) { return os.Open(p.file) }

func TestDamagedLibrariesStillGiveAName(t *testing.T) {
	process, library, addresses := host(t, false)
	intact, err := os.ReadFile(library)
	must(t, err)
	base := baseOf(t, process, library)
	damaged := damagedProcess{process, rand.New(rand.NewPCG(5, 6)), library + ".damaged"}
	for range 300 {
		file := bytes.Clone(intact)
		damaged.damage(file)
		must(t, os.WriteFile(damaged.file, file, 0o600))
		libraries, pc := NewLibraries(damaged), base+addresses["exported"]
		libraries.At(pc).Witness()
		libraries.Variables(base)("counter")
		if name := libraries.At(pc).Method(pc, pc).Name; name == "" || len(name) > proc.MaxSymbolName {
			t.Fatalf("got the name %q", name)
		}
		libraries.Close()
	}
}

func TestKernelNames(t *testing.T) {
	kernel := parseKallsyms(strings.NewReader("ffffffff81000200 t second\t[ext4]\nffffffff81000100 T first\n" +
		"ffffffff810001f0 T __pfx_second\nffffffff81000300 D data\n0000000000000000 T hidden\nnonsense\n"))
	for pc, want := range map[uint64]string{
		0xffffffff81000100: "first", 0xffffffff810001f8: "first", 0xffffffff81000310: "second",
		0xffffffff81000000: "[kernel]", 0xffffffffa0000000: "[kernel]",
	} {
		if got := kernel.Method(pc).Name; got != want {
			t.Errorf("%x: got %s, want %s", pc, got, want)
		}
	}
}

func FuzzKallsyms(f *testing.F) {
	f.Add("ffffffff81000100 T first\n1 t \t\n", uint64(1))
	f.Fuzz(func(t *testing.T, text string, pc uint64) {
		if method := parseKallsyms(strings.NewReader(text)).Method(pc); method.Origin != profile.Kernel {
			t.Error(method)
		}
	})
}

func TestTableKnowsWhatLivedWhen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const slots, slotBytes = 8, 40 << 10
		var table Table
		var owners [slots]Compiled
		var history [][slots]Compiled
		for i := range rapid.IntRange(1, 30).Draw(t, "events") {
			now, first := time.Duration(i+1), rapid.Uint64Range(0, slots-1).Draw(t, "slot")
			var code Compiled
			last := first
			if rapid.Bool().Draw(t, "load") {
				last = rapid.Uint64Range(first, slots-1).Draw(t, "last")
				code = Compiled{Start: first * slotBytes, End: (last + 1) * slotBytes, Loaded: now, Method: profile.Method{Name: fmt.Sprint(i)}}
				table.Load(code)
			} else if owners[first].End != 0 {
				table.Unload(owners[first].Start, now)
			}
			for slot, old := range owners {
				if old.Start < (last+1)*slotBytes && first*slotBytes < old.End {
					owners[slot] = Compiled{}
				}
				if first <= uint64(slot) && uint64(slot) <= last {
					owners[slot] = code
				}
			}
			history = append(history, owners)
		}
		for i, then := range history {
			for slot, want := range then {
				if got, _ := table.At(uint64(slot)*slotBytes+1, time.Duration(i+1)); got.Method != want.Method {
					t.Fatalf("slot %d at time %d: got %q, want %q", slot, i+1, got.Method.Name, want.Method.Name)
				}
			}
		}
	})
}

func TestTableForgetsTheOldest(t *testing.T) {
	var table Table
	const loads = 2 * maxTableBytes / recordBytes
	for i := range uint64(loads) {
		table.Load(Compiled{Start: i << 12, End: i<<12 + 100})
	}
	_, first := table.At(0, 0)
	_, last := table.At((loads-1)<<12, 0)
	if first || !last || table.bytes > maxTableBytes {
		t.Errorf("first %t, last %t, %d bytes", first, last, table.bytes)
	}
}
