package hotspot

const maxFlags = 10_000

// flagEntry locates one -XX flag: its entry in the JVM's table, and its value.
type flagEntry struct{ entry, value uint64 }

func (vm *VM) flagClass() string {
	if vm.structs.field("JVMFlag::flags").found {
		return "JVMFlag"
	}
	return "Flag"
}

// readFlagTable gives nothing on a JVM whose table it cannot read, so that every flag is then unknown.
func (vm *VM) readFlagTable(r *reader) map[string]flagEntry {
	need, typeName := vm.needs(), vm.flagClass()
	table, count := need.field(typeName+"::flags"), need.field(typeName+"::numFlags")
	name, value := need.field(typeName+"::_name"), need.field(typeName+"::_addr")
	stride := need.sizeOf(typeName)
	if need.err() != nil {
		return nil
	}
	flags := map[string]flagEntry{}
	for i := range min(r.static(count), maxFlags) {
		entry := r.static(table) + i*stride
		if text := r.cString(r.get(entry, name), maxNameBytes); text != "" {
			flags[text] = flagEntry{entry: entry, value: r.get(entry, value)}
		}
	}
	return flags
}

// BoolFlag reads the current value of a -XX:+Name flag, and whether this JVM has it.
func (vm *VM) BoolFlag(name string) (on, known bool) {
	value, known := vm.numberFlag(name, 1)
	return value != 0, known
}

// TextFlag reads the current value of a flag such as -XX:HeapDumpPath, or "" if it has none.
func (vm *VM) TextFlag(name string) string {
	text, _ := vm.numberFlag(name, 8)
	return vm.reader().cString(text, maxArgumentBytes)
}

// flagOn reports whether the JVM has the flag, and has it on.
func (vm *VM) flagOn(name string) bool {
	on, _ := vm.BoolFlag(name)
	return on
}

func (vm *VM) numberFlag(name string, size uint64) (value uint64, known bool) {
	flag, known := vm.flags[name]
	if !known {
		return 0, false
	}
	r := vm.reader()
	value = r.unsigned(flag.value, size)
	return value, r.err == nil
}

// Collector is a garbage collector, by the name that jtop shows.
type Collector string

// The collectors.
const (
	Serial           Collector = "Serial"
	Parallel         Collector = "Parallel"
	CMS              Collector = "CMS"
	G1               Collector = "G1"
	ZGC              Collector = "ZGC"
	Shenandoah       Collector = "Shenandoah"
	Epsilon          Collector = "Epsilon"
	UnknownCollector Collector = ""
)

// Collector returns the collector in use. The JVM chooses it early in its start.
func (vm *VM) Collector() Collector {
	for _, choice := range []struct {
		flag      string
		collector Collector
	}{
		{"UseG1GC", G1}, {"UseZGC", ZGC}, {"UseShenandoahGC", Shenandoah}, {"UseConcMarkSweepGC", CMS},
		{"UseParallelGC", Parallel}, {"UseEpsilonGC", Epsilon}, {"UseSerialGC", Serial},
	} {
		if vm.flagOn(choice.flag) {
			return choice.collector
		}
	}
	// JDK 8 sets no flag when it falls back to Serial on a small machine.
	if vm.Version.Major == 8 {
		return Serial
	}
	return UnknownCollector
}
