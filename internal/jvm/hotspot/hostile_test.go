package hotspot

import (
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
	"jtop/internal/text"
)

// liar is a JVM's memory with some words changed to what would do a careless reader most harm.
type liar struct {
	proc.Memory
	random *rand.Rand
	rarity int // one word in so many is false
	lies   int
}

func (l *liar) Read(address uint64, into []byte) error {
	err := l.Memory.Read(address, into)
	l.falsify(address, into)
	return err
}

func (l *liar) ReadMany(spans []proc.Span) {
	l.Memory.ReadMany(spans)
	for _, span := range spans {
		l.falsify(span.Address, span.Into)
	}
}

func (l *liar) falsify(address uint64, data []byte) {
	for at := 8 * l.random.IntN(l.rarity); at < len(data); at += 8 * (1 + l.random.IntN(2*l.rarity)) {
		self := address + uint64(at)
		choices := []uint64{0, 1, 1<<31 - 1, 1 << 31, 1<<63 - 1, 1 << 63, ^uint64(0), self, address, self - 8, l.random.Uint64()}
		copy(data[at:], binary.LittleEndian.AppendUint64(nil, choices[l.random.IntN(len(choices))]))
		l.lies++
	}
}

func readSettings(vm *VM) {
	vm.MainName()
	vm.Description()
	vm.Arguments()
	vm.ChangedFlags()
	vm.AgentHarm()
	_, _ = vm.Properties()
}

func readHeapFigures(vm *VM) {
	_, _ = vm.Heap()
	if watcher, err := vm.WatchHeap(); err == nil {
		for range 2 {
			_, _ = watcher.Poll(time.Now(), true)
		}
		vm.NewCountsReader().Read()
		watcher.PauseTotals()
	}
}

func readAllThreads(vm *VM) {
	list, listErr := vm.ThreadList()
	reader, readerErr := vm.NewThreadReader()
	if listErr != nil || readerErr != nil {
		return
	}
	addresses, _ := list.Addresses()
	list.EachAllocated(addresses, func(uint64, int64) {})
	located := list.Locate(addresses)
	for _, address := range addresses[:min(len(addresses), 100)] {
		if thread, err := reader.Read(address, Thread{}); err == nil {
			reader.Owner(thread.Wait, located)
		}
	}
}

func readCompiledMethods(vm *VM) {
	code, err := vm.Code()
	if err != nil {
		return
	}
	left := 50
	for entry := range code.CompiledEntries() {
		for _, method := range code.Dependencies(entry) {
			method.Line(10)
		}
		left--
		if left == 0 {
			return
		}
	}
}

func TestFalseMemoryCausesNoPanicAndNoGreed(t *testing.T) {
	const allowance = 256 << 20
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		honest, _ := startVM(t, jdk, testjvm.Program{Main: "Waits", Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
		lies := 0
		rapid.Check(t, func(t *rapid.T) {
			memory := &liar{
				Memory: honest.memory, random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
				rarity: rapid.SampledFrom([]int{5, 30, 300, 3000}).Draw(t, "rarity"),
			}
			vm := new(*honest)
			vm.memory = memory
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if rapid.IntRange(0, 9).Draw(t, "tables") == 9 {
				if misread, err := Read(memory, honest.Library); err == nil {
					vm = misread
				}
			}
			readSettings(vm)
			readHeapFigures(vm)
			readAllThreads(vm)
			readCompiledMethods(vm)
			runtime.ReadMemStats(&after)
			if after.TotalAlloc-before.TotalAlloc > allowance {
				t.Fatalf("allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
			}
			lies += memory.lies
		})
		if lies == 0 {
			t.Error("no false word was read")
		}
	})
}

func FuzzModifiedUTF8(f *testing.F) {
	for _, seed := range []string{"plain", "\xc0\x80", "\xed\xa0\xbd\xed\xba\x80", "\xed\xa0\xbd", "\xe6\xb3"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, name []byte) {
		if text := text.ModifiedUTF8(name); !utf8.ValidString(text) {
			t.Errorf("%q gives %q", name, text)
		}
	})
}

func TestAnOffsetThatWrapsAroundIsRefused(t *testing.T) {
	for _, probe := range []Probe{{Anchor: 1<<64 - 8, StackBase: 800}, {Anchor: 800, StackBase: 1<<64 - 8}, {Anchor: maxThreadBytes - 8, StackBase: 800}} {
		if _, err := (&VM{}).Parked(4096, &probe); err == nil {
			t.Errorf("%+v was read", probe)
		}
	}
}
