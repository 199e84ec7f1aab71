package hotspot

import (
	"strings"

	"jtop/internal/jvm/proc"
	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	maxLineTableBytes  = 64 << 10
	accessSynchronized = 0x20
	accessNative       = 0x100
	hasLineTable       = 1
)

type methodLayout struct {
	symbol                           symbolLayout
	constMethod, access              field
	pool, name, signature, codeBytes field
	flags, words                     field
	constMethodBytes, poolBytes      uint64
	poolLength, holder, className    field
	poolSourceFile, classSourceFile  field
	debugExtension                   field
}

func (n *needs) methodLayout() methodLayout {
	return methodLayout{
		symbol:           n.symbolLayout(),
		constMethod:      n.field("Method::_constMethod"),
		access:           n.field("Method::_access_flags"),
		pool:             n.field("ConstMethod::_constants"),
		name:             n.field("ConstMethod::_name_index"),
		signature:        n.field("ConstMethod::_signature_index"),
		codeBytes:        n.field("ConstMethod::_code_size"),
		flags:            n.field("ConstMethod::_flags._flags", "ConstMethod::_flags"),
		words:            n.field("ConstMethod::_constMethod_size"),
		constMethodBytes: n.sizeOf("ConstMethod"),
		poolBytes:        n.sizeOf("ConstantPool"),
		poolLength:       n.field("ConstantPool::_length"),
		holder:           n.field("ConstantPool::_pool_holder"),
		className:        n.field("Klass::_name"),
		poolSourceFile:   n.structs.field("ConstantPool::_source_file_name_index"),
		classSourceFile:  n.structs.field("InstanceKlass::_source_file_name_index"),
		debugExtension:   n.structs.field("InstanceKlass::_source_debug_extension"),
	}
}

// Method is a Java method.
type Method struct {
	profile.Method
	Class     uint64 // the address of its Klass
	Native    bool
	Guards    []Guard
	Bytecodes Range
	Witnesses []proc.Witness
	lines     varints
	sourceMap sourceMap
}

// Method reads the method at an address. Most addresses that hold no method give an error.
func (c *Code) Method(address uint64) (*Method, error) {
	r, l := c.reader(), &c.method
	r.require(address%8 == 0)
	constMethod := r.get(address, l.constMethod)
	pool := r.get(constMethod, l.pool)
	class, entries := r.get(pool, l.holder), r.get(pool, l.poolLength)
	entry := func(index uint64) string {
		r.require(index > 0 && index < entries)
		// JDK 8 tags some entries in their lowest bit.
		return l.symbol.read(r, r.u64(pool+l.poolBytes+8*index)&^1)
	}
	nameIndex, classSymbol := r.get(constMethod, l.name), r.get(class, l.className)
	className, name := l.symbol.read(r, classSymbol), entry(nameIndex)
	m := &Method{
		Method: profile.Method{
			Name: known.JavaMethodName(className, name), Descriptor: entry(r.get(constMethod, l.signature)),
		},
		Class:  class,
		Native: r.get(address, l.access)&accessNative != 0,
		// A new class of the same shape can take the very addresses of an unloaded one, so follow each link.
		Witnesses: []proc.Witness{
			r.witness(constMethod, l.pool), r.witness(constMethod, l.name), r.witness(address, l.constMethod),
			r.witness(pool, l.holder), r.witness(pool+l.poolBytes+8*nameIndex, field{size: 8}),
			r.witness(class, l.className), r.witness(classSymbol, field{size: 8}),
		},
	}
	if !r.require(className != "" && name != "" && m.Descriptor != "" && m.Descriptor[0] == '(') {
		return nil, r.err
	}
	if index := c.sourceFileIndex(r, pool, class); index != 0 && index < entries {
		// The class of a redefined method may by now index another pool.
		lenient := c.reader()
		m.File = l.symbol.read(lenient, lenient.u64(pool+l.poolBytes+8*index)&^1)
	}
	if hasSourceMap(m.File) {
		m.sourceMap = parseSourceMap(c.sourceMapText(class, pool, entries), m.File)
	}
	m.Bytecodes.Start = constMethod + l.constMethodBytes
	m.Bytecodes.End = m.Bytecodes.Start + r.get(constMethod, l.codeBytes)
	if r.get(constMethod, l.flags)&hasLineTable != 0 {
		rest := constMethod + 8*r.get(constMethod, l.words) - m.Bytecodes.End
		m.lines = c.vm.varints(r.bytes(m.Bytecodes.End, min(rest, maxLineTableBytes), maxLineTableBytes))
	}
	m.Guards = m.guardsOf(c.handlers(constMethod), r.get(address, l.access)&accessSynchronized != 0)
	return m, r.err
}

func (c *Code) sourceFileIndex(r *reader, pool, class uint64) uint64 {
	switch l := &c.method; {
	case l.poolSourceFile.found:
		return r.get(pool, l.poolSourceFile)
	case l.classSourceFile.found:
		return r.get(class, l.classSourceFile)
	}
	return 0
}

// Permanent reports whether the method is of a class that is loaded once and for good. Only the JDK can define a
// class in a java package, and of those only lambdas and their forms are generated.
func (m *Method) Permanent() bool {
	return strings.HasPrefix(m.Name, "java.") && !strings.Contains(m.Name, "Lambda")
}

// Bytes is about the memory that the Method takes.
func (m *Method) Bytes() int {
	const fixed = 400
	return fixed + len(m.Name) + len(m.Descriptor) + len(m.File) + len(m.lines.data) + 16*cap(m.sourceMap)
}

// Line returns the source line of a bytecode index, or 0. The method's entry counts as its first line.
func (m *Method) Line(bci int32) int32 { return m.sourceMap.sourceLine(m.classFileLine(bci)) }

func (m *Method) classFileLine(bci int32) int32 {
	var bestStart, best int32
	for start, line := range m.lineTable {
		if start == max(bci, 0) {
			return line
		}
		if start < bci && start >= bestStart {
			bestStart, best = start, line
		}
	}
	return best
}

// lineTable yields where each line starts, in the compiler's order, which need not be that of the bytecodes.
func (m *Method) lineTable(yield func(start, line int32) bool) {
	const end, long = 0, 0xff
	var start, line int32
	for stream := m.lines; ; {
		switch b := stream.byte(); b {
		case end:
			return
		case long:
			start += stream.signed()
			line += stream.signed()
		default:
			start += int32(b >> 3)
			line += int32(b & 7)
		}
		if !yield(start, line) {
			return
		}
	}
}
