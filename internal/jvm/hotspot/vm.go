// Package hotspot is a read-only view of a running HotSpot JVM, taken from outside through the tables
// that the JVM keeps about itself. It holds all that differs between JDK versions: most of it is found
// by asking the tables, and quirks.go lists the rest.
//
// The JVM runs on while it is read, and its owner is not trusted: any value may be stale or false.
package hotspot

import (
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"strings"

	"jtop/internal/jvm/proc"
)

var (
	// ErrNotJVM means that the process has no HotSpot loaded.
	ErrNotJVM = errors.New("not a HotSpot JVM")
	// ErrStarting means that the JVM has not yet set up what was asked for.
	ErrStarting = errors.New("the JVM is still starting")
)

// VM is one JVM. It keeps only what never changes, so it is safe for concurrent use.
type VM struct {
	Version Version
	Library proc.Mapping // the first mapping of libjvm.so
	Machine elf.Machine

	memory  proc.Memory
	structs *structs
	quirks  quirks
	flags   map[string]flagEntry
}

// Open finds the JVM in a process.
func Open(process *proc.Process) (*VM, error) {
	status, _ := process.Status() // what makes this fail makes the next read fail too
	mappings, err := process.NamedMappings()
	if err != nil {
		return nil, err
	}
	for _, mapping := range mappings {
		if path.Base(mapping.Path) != "libjvm.so" || mapping.Offset != 0 {
			continue
		}
		// The launcher starts a second thread once the library is loaded. Until then its tables can be half filled,
		// and would pass for those of a JVM that lacks some fields.
		if status.Threads == 1 {
			return nil, ErrStarting
		}
		if err := proc.CheckMachine(process, mapping.Start); err != nil {
			return nil, fmt.Errorf("libjvm.so: %w", err)
		}
		return Read(process, mapping)
	}
	return nil, ErrNotJVM
}

// Read reads the tables of the JVM whose library is mapped at the given place.
func Read(memory proc.Memory, library proc.Mapping) (*VM, error) {
	image, err := proc.ReadImage(memory, library.Start)
	if err != nil {
		return nil, fmt.Errorf("libjvm.so: %w", err)
	}
	exports, err := tableExports(image)
	if err != nil {
		return nil, err
	}
	r := &reader{memory: newPageCache(memory)}
	vm := &VM{Library: library, Machine: image.Machine, memory: memory}
	vm.structs, err = readStructs(r, exports)
	if err != nil {
		return nil, err
	}
	// Static initialisers fill the tables, a moment after the library is mapped.
	if len(vm.structs.fields) == 0 || len(vm.structs.types) == 0 {
		return nil, ErrStarting
	}
	vm.Version, err = vm.readVersion(r)
	if err != nil {
		return nil, err
	}
	vm.quirks = quirksOf(vm.Version, vm.Machine)
	vm.flags = vm.readFlagTable(r)
	return vm, nil
}

func tableExports(image *proc.Image) (map[string]uint64, error) {
	const maxTableExports = 1000 // HotSpot has about 25
	symbols, err := image.Exports()
	if err != nil {
		return nil, fmt.Errorf("libjvm.so: %w", err)
	}
	exports := map[string]uint64{}
	for name, symbol := range symbols {
		if strings.HasPrefix(string(name), "gHotSpotVM") {
			exports[string(name)] = image.Bias + symbol.Value
		}
		if len(exports) > maxTableExports {
			return nil, ErrNotJVM
		}
	}
	if exports["gHotSpotVMStructs"] == 0 {
		return nil, ErrNotJVM
	}
	return exports, nil
}

// Ready reports whether the JVM has its heap, its interpreter and its first classes. It has by the time that it starts a
// third Java thread: newer JDKs can start a second one before all that. Only a JVM on its way out has fewer again.
func (vm *VM) Ready() bool {
	threads := vm.structs.field("Threads::_number_of_threads")
	return !threads.found || vm.reader().static(threads) >= 3
}
