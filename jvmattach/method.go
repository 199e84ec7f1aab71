package jvmattach

import (
	"cmp"
	"slices"
	"strings"
)

// Method is a Java method.
type Method struct {
	Class      string // as the JVM spells it: java/lang/String
	File       string
	Name       string
	Descriptor string

	lines []lineStart // by bytecode index
}

// Bytes is about how much memory the method takes.
func (m *Method) Bytes() int {
	const fixed = 100
	return fixed + len(m.Class) + len(m.File) + len(m.Name) + len(m.Descriptor) + 8*len(m.lines)
}

type lineStart struct{ bci, line int32 }

// maxLines is one line for each bytecode of the longest method.
const maxLines = 1 << 16

func (d *decoder) method() Method {
	method := Method{Class: className(d.string()), File: d.string(), Name: d.string(), Descriptor: d.string()}
	count := d.count(8)
	if count > maxLines {
		d.err = errMalformed
		return Method{}
	}
	method.lines = make([]lineStart, count)
	for i := range method.lines {
		method.lines[i] = lineStart{bci: int32(d.u32()), line: int32(d.u32())}
	}
	slices.SortStableFunc(method.lines, func(a, b lineStart) int { return cmp.Compare(a.bci, b.bci) })
	return method
}

// className takes the name out of a class's signature. An array's signature is its name.
func className(signature string) string {
	if name, ok := strings.CutPrefix(signature, "L"); ok {
		return strings.TrimSuffix(name, ";")
	}
	return signature
}

// MapLines replaces the number of each line.
func (m *Method) MapLines(to func(line int32) int32) {
	for i := range m.lines {
		m.lines[i].line = to(m.lines[i].line)
	}
}

// line returns the source line of a bytecode index, or 0.
func (m *Method) line(bci int32) int32 {
	i, exact := slices.BinarySearchFunc(m.lines, bci, func(l lineStart, bci int32) int { return cmp.Compare(l.bci, bci) })
	switch {
	case exact:
		return m.lines[i].line
	case i > 0:
		return m.lines[i-1].line
	}
	return 0
}
