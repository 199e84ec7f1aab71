package jfr

import "strconv"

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
	return m.classes
}

func (m *metadata) number(limit int) int {
	var number int64
	if number, m.data = m.varint(m.data); number < 0 || number >= int64(limit) {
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
	if m.elements++; depth > maxNesting || m.elements > maxElements {
		m.fail(errMalformed)
	}
	tag, attributes := m.word(), map[string]string{}
	for count := m.number(maxElements); count > 0 && m.err == nil; count-- {
		name := m.word()
		attributes[name] = m.word()
	}
	switch {
	case tag == "class":
		owner = m.classOf(attributes["id"])
		owner.name, owner.kind, owner.fields = attributes["name"], primitives[attributes["name"]], nil
	case tag == "field" && owner != nil:
		owner.fields = append(owner.fields, field{
			name: attributes["name"], class: m.classOf(attributes["class"]),
			pooled: attributes["constantPool"] == "true", array: attributes["dimension"] == "1",
		})
	}
	for count := m.number(maxElements); count > 0 && m.err == nil; count-- {
		m.readElement(owner, depth+1)
	}
}
