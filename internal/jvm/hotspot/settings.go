package hotspot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
)

// Limits on what the JVM was started with.
const (
	maxArguments     = 1000
	maxArgumentBytes = 4096
	maxProperties    = 2000
)

// Description returns the JVM's own line on its version and build.
func (vm *VM) Description() string {
	w := vm.walker()
	return w.cString(w.at(0, "Abstract_VM_Version::_s_internal_vm_info_string"), 2*maxNameBytes)
}

// Arguments returns the options that the JVM was given, also through the environment.
func (vm *VM) Arguments() []string {
	w := vm.walker()
	array := w.at(0, "Arguments::_jvm_args_array")
	var arguments []string
	for i := range min(w.at(0, "Arguments::_num_jvm_args"), maxArguments) {
		if argument := w.cString(w.u64(array+8*i), maxArgumentBytes); w.err == nil {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

// The JVM's enums of where a flag's value came from and, from JDK 17, of its type.
var (
	flagOrigins = []string{"default", "command line", "environment", "file", "management", "ergonomic", "attach", "internal", "image"}
	flagTypes   = []string{"bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t", "double", "ccstr", "ccstrlist"}
)

// ChangedFlags returns the -XX flags that someone, or the JVM itself, has set.
func (vm *VM) ChangedFlags() []profile.Setting {
	const originMask = 15
	r := &reader{memory: newPageCache(vm.memory)}
	bits, kind := vm.structs.field(vm.flagClass()+"::_flags"), vm.structs.field(vm.flagClass()+"::_type")
	var changed []profile.Setting
	for name, flag := range vm.flags {
		r.err = nil
		origin := r.get(flag.entry, bits) & originMask
		if origin == 0 {
			continue
		}
		typeName := nameAt(flagTypes, r.get(flag.entry, kind))
		if kind.size == 8 {
			typeName = r.cString(r.get(flag.entry, kind), maxNameBytes)
		}
		if value := flagText(r, flag.value, typeName); r.err == nil {
			changed = append(changed, profile.Setting{Name: name, Value: value, Origin: nameAt(flagOrigins, origin)})
		}
	}
	return sortedByName(changed)
}

func nameAt(names []string, index uint64) string {
	if index >= uint64(len(names)) {
		return "unknown"
	}
	return names[index]
}

func flagText(r *reader, address uint64, typeName string) string {
	switch typeName {
	case "bool":
		return strconv.FormatBool(r.u8(address) != 0)
	case "int":
		return fmt.Sprint(int32(r.u32(address)))
	case "uint":
		return fmt.Sprint(r.u32(address))
	case "intx":
		return fmt.Sprint(int64(r.u64(address)))
	case "double":
		return fmt.Sprint(math.Float64frombits(r.u64(address)))
	case "ccstr", "ccstrlist":
		return r.cString(r.u64(address), maxArgumentBytes)
	}
	return fmt.Sprint(r.u64(address))
}

func sortedByName(settings []profile.Setting) []profile.Setting {
	slices.SortFunc(settings, func(a, b profile.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings
}

// Properties reads the system properties from the heap. A collection that moves them can fail the read.
func (vm *VM) Properties() ([]profile.Setting, error) {
	o, err := vm.newObjects()
	if err != nil {
		return nil, err
	}
	r := &reader{memory: &proc.Cache{Memory: vm.memory}}
	system := o.wellKnown(r, "System")
	table, valueField := o.reference(r, o.mirror(r, system), o.fieldOf(r, system, "props")), "value"
	// Properties is a Hashtable on JDK 8, and wraps a ConcurrentHashMap later.
	if inner := o.fieldOf(r, o.classOf(r, table), "map"); inner.found {
		table, valueField = o.reference(r, table, inner), "val"
	}
	var properties []profile.Setting
	visited := 0
	for _, entry := range o.elements(r, o.member(r, table, "table"), 8*maxProperties) {
		if entry != 0 && o.classOf(r, entry).extends("java/util/concurrent/ConcurrentHashMap$TreeBin") {
			entry = o.member(r, entry, "first")
		}
		for ; entry != 0 && r.err == nil && visited < maxProperties; entry = o.member(r, entry, "next") {
			visited++
			name, value := o.member(r, entry, "key"), o.member(r, entry, valueField)
			if o.classOf(r, name).extends("java/lang/String") && o.classOf(r, value).extends("java/lang/String") {
				properties = append(properties, profile.Setting{Name: o.string(r, name), Value: o.string(r, value)})
			}
		}
	}
	if r.err != nil {
		return nil, fmt.Errorf("read the system properties: %w", r.err)
	}
	return sortedByName(properties), nil
}
