package jfr

import (
	"slices"
	"strconv"
	"strings"
)

// maxElements bounds the description of a chunk's types. The JDK's own has about 10,000 elements.
const maxElements = 1 << 20

type kind uint8

const (
	structure kind = iota
	integer
	oneByte
	float
	double
	characters
)

var primitives = map[string]kind{
	"long": integer, "int": integer, "short": integer, "char": integer, "byte": oneByte, "boolean": oneByte,
	"float": float, "double": double, "java.lang.String": characters,
}

// class is a type of event or constant, as one chunk describes it.
type class struct {
	id     int64
	name   string
	kind   kind
	fields []field
	flat   bool // all its fields are numbers, as are those of the frames that make up most of a file
	pool   map[int64][]byte
	events int // in the chunk
	read   func(*reader, value)
}

type field struct {
	name          string
	class         *class
	pooled, array bool
}

// metadata reads the tree that describes the types: elements with attributes, all taken from a table of strings.
type metadata struct {
	*decoder
	data     []byte
	strings  []string
	elements int
	classes  map[int64]*class
}

func (d *decoder) readMetadata(data []byte) map[int64]*class {
	m := &metadata{decoder: d, data: data, classes: map[int64]*class{}}
	for range 3 { // time, duration and id
		_, m.data = d.varint(m.data)
	}
	for count := m.number(maxElements); count > 0 && d.err == nil; count-- {
		m.strings, m.data = append(m.strings, d.string(m.data, maxNameBytes)), d.skipString(m.data)
	}
	m.readElement(nil, 0)
	for _, c := range m.classes {
		c.flat = c.kind == structure && !slices.ContainsFunc(c.fields, func(f field) bool { return f.array || !f.pooled && f.class.kind != integer })
	}
	return m.classes
}

func (m *metadata) number(limit int) int {
	var number int64
	number, m.data = m.varint(m.data)
	if number < 0 || number >= int64(limit) {
		m.data = m.fail(errMalformed)
		return 0
	}
	return int(number)
}

func (m *metadata) word() string {
	if index := m.number(len(m.strings)); m.err == nil {
		return m.strings[index]
	}
	return ""
}

// classOf returns the class with an id, which may be described later.
func (m *metadata) classOf(id string) *class {
	number, _ := strconv.ParseInt(id, 10, 64)
	if m.classes[number] == nil {
		m.classes[number] = &class{id: number}
	}
	return m.classes[number]
}

func (m *metadata) readElement(owner *class, depth int) {
	m.elements++
	if depth > maxNesting || m.elements > maxElements {
		m.fail(errMalformed)
	}
	var name, id string
	tag, f := m.word(), field{}
	for count := m.number(maxElements); count > 0 && m.err == nil; count-- {
		switch attribute, text := m.word(), m.word(); attribute {
		case "name":
			name = text
		case "id", "class":
			id = text
		case "constantPool":
			f.pooled = text == "true"
		case "dimension":
			f.array = text == "1"
		}
	}
	switch {
	case tag == "class":
		if event, isOfJDK9 := strings.CutPrefix(name, "com.oracle.jdk."); isOfJDK9 {
			name = "jdk." + event
		}
		owner = m.classOf(id)
		owner.name, owner.kind, owner.fields = name, primitives[name], nil
	case tag == "field" && owner != nil:
		f.name, f.class = name, m.classOf(id)
		owner.fields = append(owner.fields, f)
	}
	for count := m.number(maxElements); count > 0 && m.err == nil; count-- {
		m.readElement(owner, depth+1)
	}
}
