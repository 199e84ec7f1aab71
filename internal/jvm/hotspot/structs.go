package hotspot

import (
	"fmt"
	"strings"
)

// Limits on the JVM's self-description. JDK 8 has the longest tables, with about 900 entries.
const (
	maxTableEntries = 20_000
	maxEntryBytes   = 256
	maxNameBytes    = 256
	maxSuperclasses = 32
)

// field is a C++ field as VMStructs describes it. The zero field is one that this JVM lacks.
type field struct {
	// offset counts from the object, or from address 0 for a static field.
	offset   uint64
	size     uint64
	signed   bool
	static   bool
	found    bool
	typeName string
}

type cppType struct {
	super  string
	size   uint64
	signed bool
}

// structs are the tables in which HotSpot describes itself to its serviceability agent.
type structs struct {
	fields    map[string]field // by Type::name
	types     map[string]cppType
	constants map[string]int64
}

func readStructs(r *reader, exports map[string]uint64) (*structs, error) {
	s := &structs{fields: map[string]field{}, types: map[string]cppType{}, constants: map[string]int64{}}
	each := func(table, key string, visit func(name string, column func(string) uint64)) {
		exported := func(name string) uint64 { return r.u64(exports["gHotSpotVM"+table+name]) }
		entry, stride := exported("s"), min(exported("EntryArrayStride"), maxEntryBytes)
		offsets := map[string]uint64{}
		column := func(name string) uint64 {
			if _, known := offsets[name]; !known {
				offsets[name] = exported("Entry" + name + "Offset")
			}
			return entry + offsets[name]
		}
		for range maxTableEntries {
			name := r.u64(column(key))
			if name == 0 {
				return
			}
			visit(r.cString(name, maxNameBytes), column)
			entry += stride
		}
	}
	text := func(column uint64) string { return r.cString(r.u64(column), maxNameBytes) }

	each("Type", "TypeName", func(name string, column func(string) uint64) {
		s.types[name] = cppType{
			super:  text(column("SuperclassName")),
			size:   r.u64(column("Size")),
			signed: r.u32(column("IsIntegerType")) != 0 && r.u32(column("IsUnsigned")) == 0,
		}
	})
	each("Struct", "TypeName", func(owner string, column func(string) uint64) {
		f := field{offset: r.u64(column("Offset")), size: 8, found: true, typeName: text(column("TypeString"))}
		if r.u32(column("IsStatic")) != 0 {
			f.offset, f.static = r.u64(column("Address")), true
		}
		plain := strings.TrimPrefix(strings.TrimPrefix(f.typeName, "volatile "), "const ")
		for _, name := range []string{f.typeName, plain} {
			if t, known := s.types[name]; known {
				f.size, f.signed = t.size, t.signed
			}
		}
		s.fields[owner+"::"+text(column("FieldName"))] = f
	})
	each("IntConstant", "Name", func(name string, column func(string) uint64) {
		s.constants[name] = int64(int32(r.u32(column("Value"))))
	})
	each("LongConstant", "Name", func(name string, column func(string) uint64) {
		s.constants[name] = int64(r.u64(column("Value")))
	})
	if r.err != nil {
		return nil, fmt.Errorf("read the JVM's VMStructs tables: %w", r.err)
	}
	return s, nil
}

// field returns the first of the named fields that exists, each written Type::name. Fields move between a
// class and its base from one JDK to the next, so it searches the superclasses too.
func (s *structs) field(names ...string) field {
	for _, name := range names {
		split := strings.LastIndex(name, "::")
		owner, member := name[:split], name[split:]
		for depth := 0; owner != "" && depth < maxSuperclasses; depth++ {
			if f, ok := s.fields[owner+member]; ok {
				return f
			}
			owner = s.types[owner].super
		}
	}
	return field{}
}

// MissingError names the entries that jtop needs and this JVM's tables lack.
type MissingError struct{ Names []string }

func (e *MissingError) Error() string {
	return "this JVM's tables lack " + strings.Join(e.Names, ", ")
}

// needs looks up what one feature cannot do without, and remembers what is missing. Features are
// resolved apart, so that an unknown JVM loses only those that it must.
type needs struct {
	structs *structs
	missing []string
}

func (vm *VM) needs() *needs { return &needs{structs: vm.structs} }

func (n *needs) field(names ...string) field {
	f := n.structs.field(names...)
	n.check(f.found, names[0])
	return f
}

func (n *needs) sizeOf(name string) uint64 {
	t, ok := n.structs.types[name]
	n.check(ok, "sizeof("+name+")")
	return t.size
}

func (n *needs) constant(name string) int64 {
	value, ok := n.structs.constants[name]
	n.check(ok, name)
	return value
}

func (n *needs) check(found bool, name string) {
	if !found {
		n.missing = append(n.missing, name)
	}
}

func (n *needs) err() error {
	if len(n.missing) == 0 {
		return nil
	}
	return &MissingError{Names: n.missing}
}
