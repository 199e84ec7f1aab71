package hotspot

import (
	"math/rand/v2"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

func FuzzFieldTables(f *testing.F) {
	f.Add([]byte{2, 1, 5, 6, 13, 3, 5, 9})
	f.Add([]byte{0, 8, 1, 0, 2, 0, 0, 0, 49, 0, 0, 0, 3, 0})
	f.Add([]byte{255, 255, 255, 255, 255, 255, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(parseFieldArray(data)) > len(data)/12 || len(parseFieldStream(varints{data: data, excluded: 1}, fieldFlags{injected: 2, optional: 21})) > len(data)/5 {
			t.Error("more fields than bytes to hold them")
		}
	})
}

// corruptingMemory flips bits in some of what it reads, as moving objects or a hostile target would.
type corruptingMemory struct {
	proc.Memory
	on     bool
	random *rand.Rand
}

func (m *corruptingMemory) Read(address uint64, into []byte) error {
	err := m.Memory.Read(address, into)
	if m.on && len(into) > 0 && m.random.IntN(8) == 0 {
		for range len(into)/16 + 1 {
			into[m.random.IntN(len(into))] ^= 1 << m.random.IntN(8)
		}
	}
	return err
}

func TestReadingThreadsSurvivesCorruptMemory(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		flags := []string{"-Xmx128m"}
		if jdk.Major > 8 {
			flags = append(flags, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC")
		}
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "Waits", Flags: flags})
		memory := &corruptingMemory{Memory: vm.memory, random: rand.New(rand.NewPCG(1, 2))}
		vm.memory = memory
		var good, refused int
		for range 100 {
			memory.on = false
			reader, err := vm.NewThreadReader()
			if err != nil {
				t.Fatal(err)
			}
			addresses, _ := reader.Addresses()
			threads := reader.Locate(addresses)
			memory.on = true
			for _, located := range threads {
				thread, err := reader.Read(located.Address, Thread{Group: "last"})
				if err == nil {
					good++
					reader.Owner(thread.Wait, threads)
				} else if refused++; thread != (Thread{Group: "last"}) {
					t.Fatalf("a failed read gave %+v", thread)
				}
			}
		}
		if good == 0 || refused == 0 {
			t.Errorf("%d reads passed and %d failed", good, refused)
		}
	})
}

func TestAClassAtTheAddressOfAnUnloadedOneHasItsOwnName(t *testing.T) {
	vm, _ := startVM(t, testjvm.Newest(t), testjvm.Program{Main: "Waits", Flags: []string{"-Xmx128m"}})
	o, err := vm.newObjects()
	if err != nil {
		t.Fatal(err)
	}
	address := o.classNamed(vm.reader(), "Waits").address
	o.classes[address] = &class{address: address, name: "Unloaded", dotted: "Unloaded"}
	if name := o.classAt(vm.reader(), address).shownName(); name != "Waits" {
		t.Errorf("Waits is named %q", name)
	}
}
