package hprof

import (
	"errors"
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/text"
)

// field is a field of a class. A static one's offset is in the file; any other's counts from its class's first value.
type field struct {
	name   string
	kind   valueType
	offset int
}

type class struct {
	name    string // as Java writes it
	number  uint32
	family  uint32 // the number of the first class with this name: several loaders can each have one
	id      uint64
	at      int // its record; 0 for a class that the dump lacks
	super   *class
	loader  uint64
	statics []field
	fields  []field // its own
	linked  bool

	ownBytes   int     // of its own fields in the file
	references []int32 // where an instance has the references that hold, inherited ones too
	referent   int     // where it has the one that does not hold, or -1
	// queueLink is where a reference has the field that is set once the collector has queued it, or -1.
	queueLink   int
	isFinalizer bool
	isRoot      bool
	isThread    bool
	stackWords  int // where a chunk of a virtual thread's stack has its length, or -1

	// An object takes base bytes, and element bytes times its length.
	base, element int64
	elementType   valueType // 0 unless it is an array

	isContainer bool // it is there to keep other objects: a collection, or a part of one
	isOwner     bool // its fields tell a person who holds something, which those of the JDK's classes hardly do
}

type classes struct {
	all             []*class // by number; the first stands in for any that is missing
	byID            idTable
	classClass      *class
	primitiveArrays [256]*class
	mirrors         map[Object]*class
	reversesFields  bool // older JDKs write a class's instance fields from the last to the first
}

// Limits on what classes may claim.
const (
	maxNameBytes       = 1024
	maxClassDepth      = 1000
	maxInheritedFields = 1 << 25
)

func (d *Dump) stringOf(found *contents, id uint64) string {
	s, known := found.strings[id]
	if !known {
		return "?"
	}
	return text.ModifiedUTF8(d.data[s.start:min(s.end, s.start+maxNameBytes)])
}

func (d *Dump) addClass(name string) *class {
	c := &class{name: name, number: uint32(len(d.all)), referent: -1, queueLink: -1, stackWords: -1}
	d.all = append(d.all, c)
	return c
}

func (d *Dump) classByID(id uint64) *class { return d.all[d.byID.slot(id).number] }

func (d *Dump) readClasses(found *contents, records []int) error {
	d.addClass("(unknown class)")
	d.byID = newIDTable(len(records))
	names := map[uint64]string{}
	for _, at := range records {
		slot := d.byID.slot(d.id(at + 1))
		if slot.number != 0 || d.id(at+1) == 0 {
			continue
		}
		c := d.addClass(text.TypeName(d.stringOf(found, found.classNames[d.id(at+1)])))
		c.id, c.at, c.loader = d.id(at+1), at, d.id(at+5+2*d.idBytes)
		*slot = idSlot{c.id, c.number}
		d.readClass(at, len(d.data), func(name uint64, f field, static bool) {
			f.name = names[name]
			if f.name == "" {
				f.name = d.stringOf(found, name)
				names[name] = f.name
			}
			if static {
				c.statics = append(c.statics, f)
				return
			}
			f.offset = c.ownBytes
			c.fields, c.ownBytes = append(c.fields, f), c.ownBytes+d.bytesOf(f.kind)
		})
	}
	d.nameFamilies()
	room := maxInheritedFields
	for _, c := range d.all {
		d.link(c, maxClassDepth, &room)
		if room < 0 {
			return errors.New("the dump is damaged: its classes have more fields than any program's")
		}
	}
	return nil
}

// nameFamilies finds the classes that objects have without naming them, and joins the classes that share a name.
func (d *Dump) nameFamilies() {
	first := map[string]*class{}
	for _, c := range d.all {
		if first[c.name] == nil {
			first[c.name] = c
		}
	}
	need := func(name string) *class {
		if first[name] == nil {
			first[name] = d.addClass(name)
		}
		return first[name]
	}
	if s := first["java.lang.String"]; s != nil && len(s.fields) > 1 {
		d.reversesFields = s.fields[len(s.fields)-1].name == "value"
	}
	d.classClass = need("java.lang.Class")
	for _, c := range d.all {
		if strings.HasSuffix(c.name, "[]") {
			c.elementType = typeReference
		}
	}
	for t, bytes := range primitiveBytes {
		if bytes > 0 {
			d.primitiveArrays[t] = need(text.TypeName("[" + string(descriptors[t])))
			d.primitiveArrays[t].elementType = valueType(t)
		}
	}
	for _, c := range d.all {
		c.family = first[c.name].number
	}
}

// link gives a class what it inherits. A chain of superclasses that loops, or is too long, is cut.
func (d *Dump) link(c *class, depthLeft int, room *int) {
	if c.linked || *room < 0 {
		return
	}
	for _, f := range c.fields {
		switch {
		case f.kind == typeReference && f.name == "referent" && c.name == "java.lang.ref.Reference":
			c.referent = f.offset
		case f.kind == typeReference:
			if f.name == "next" && c.name == "java.lang.ref.Reference" {
				c.queueLink = f.offset
			}
			c.references = append(c.references, int32(f.offset))
		case f.name == "size" && primitiveBytes[f.kind] == 4 && c.name == "jdk.internal.vm.StackChunk":
			c.stackWords = f.offset
		}
	}
	c.linked, c.isThread = true, c.name == "java.lang.Thread"
	if c.at != 0 && depthLeft > 0 {
		if super := d.classByID(d.id(c.at + 5 + d.idBytes)); super.at != 0 {
			d.link(super, depthLeft-1, room)
			c.inherit(super, room)
		}
	}
	c.isFinalizer = c.name == "java.lang.ref.Finalizer" && c.referent >= 0 && c.queueLink >= 0
	isCollection := slices.ContainsFunc(known.CollectionBases, c.extends)
	c.isContainer = c.elementType == typeReference || isCollection || known.IsContainer(c.name)
	c.isOwner = c.isThread || !c.isContainer && c.elementType == 0 && !known.InJDK(c.name)
}

func (c *class) inherit(super *class, room *int) {
	for above, depth := super, 0; above != nil; above, depth = above.super, depth+1 {
		*room -= 1 + len(above.fields)
		if above == c || depth == maxClassDepth {
			return
		}
	}
	c.super, c.isThread = super, c.isThread || super.isThread
	for _, offset := range super.references {
		c.references = append(c.references, int32(min(c.ownBytes+int(offset), 1<<30)))
	}
	if super.referent >= 0 {
		c.referent = c.ownBytes + super.referent
	}
	if super.queueLink >= 0 {
		c.queueLink = c.ownBytes + super.queueLink
	}
}

func (c *class) extends(name string) bool {
	for ; c != nil; c = c.super {
		if c.name == name {
			return true
		}
	}
	return false
}

// classOf returns an object's class.
func (d *Dump) classOf(o Object) *class { return d.all[d.shapes[o].class] }

// mirrored returns the class that an object stands for, or nil if it is no Class.
func (d *Dump) mirrored(o Object) *class {
	if d.shapes[o].class != d.classClass.number {
		return nil
	}
	return d.mirrors[o]
}

// classReferences passes on what a class holds. Names in angle brackets are the JVM's, and not fields.
func (d *Dump) classReferences(c *class, each func(name string, id uint64)) {
	for _, f := range c.statics {
		if f.kind == typeReference {
			each(f.name, d.id(f.offset))
		}
	}
	for i, name := range []string{"<superclass>", "<loader>", "<signers>", "<protection domain>"} {
		each(name, d.id(c.at+5+(i+1)*d.idBytes))
	}
}

// eachField passes on an instance's fields with their offsets in the file, those of its own class first.
func (d *Dump) eachField(o Object, each func(declarer *class, f field)) {
	at := int(d.offsets[o])
	if d.data[at] != tagInstance {
		return
	}
	values, end := d.valuesAt(at), d.recordEnd(at, len(d.data))
	for c := d.classOf(o); c != nil; values, c = values+c.ownBytes, c.super {
		for _, f := range c.fields {
			f.offset += values
			if f.offset+d.bytesOf(f.kind) <= end {
				each(c, f)
			}
		}
	}
}
