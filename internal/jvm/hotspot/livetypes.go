package hotspot

import (
	"slices"
	"strings"

	"jtop/internal/analysis/holders"
	"jtop/internal/known"
	"jtop/internal/text"
)

type fieldKey struct {
	class uint64
	name  string
}

// shape is a class as a walk needs it.
type shape struct {
	*class
	references []reference
	frameWords field // of a StackChunk
	firstWord  field
}

type reference struct {
	offset uint64
	field  *holders.Field
}

// typeOf reads past the cache for a class that may be younger than that.
func (h *LiveHeap) typeOf(address uint64) *holders.Type {
	const mostTypes = 1 << 20
	t, met := h.types[address]
	if met || len(h.types) >= mostTypes {
		return t
	}
	r := &reader{memory: h.metadata}
	c := h.heap.classAt(r, address)
	if c == nil {
		r = h.heap.vm.reader()
		c = h.heap.classAt(r, address)
	}
	if c != nil && c.layout != 0 {
		t = h.describe(r, c)
	}
	h.types[address] = t
	return t
}

func isContainer(c *class) bool {
	isCollection := slices.ContainsFunc(known.CollectionBases, func(base string) bool { return c.extends(strings.ReplaceAll(base, ".", "/")) })
	return c.layout < 0 && len(c.name) > len("[B") || c.layout > 0 && (isCollection || known.IsContainer(c.dotted))
}

func (h *LiveHeap) describe(r *reader, c *class) *holders.Type {
	s := &shape{class: c}
	t := &holders.Type{Name: text.TypeName(c.name), Container: isContainer(c), Layout: s}
	t.Owner = c.layout > 0 && !t.Container && !known.InJDK(c.dotted) && !strings.Contains(c.name, "$$Lambda")
	t.Own = t.Owner && h.owns(c.dotted)
	if c.name == "jdk/internal/vm/StackChunk" {
		s.frameWords, s.firstWord = h.heap.fieldOf(r, c, "size"), h.heap.fieldOf(r, c, "sp")
	}
	h.heap.fieldOf(r, c, "") // reads the fields of all its superclasses
	for declarer := c; declarer != nil && c.layout > 0; declarer = declarer.super {
		for _, f := range declarer.declared {
			isWeak := declarer.name == "java/lang/ref/Reference" && (f.name == "referent" || f.name == "discovered")
			if _, primitive := primitiveBytes[f.typeName]; primitive || f.static || isWeak || f.offset >= c.instanceBytes() {
				continue
			}
			var field *holders.Field
			if t.Owner && !known.InJDK(declarer.dotted) || slices.Contains(known.TellingFields, f.name) && known.InJDK(declarer.dotted) {
				field = h.fieldNamed(declarer, f.name, false)
			}
			s.references = append(s.references, reference{f.offset, field})
		}
	}
	return t
}

func (h *LiveHeap) fieldNamed(owner *class, name string, static bool) *holders.Field {
	key := fieldKey{owner.address, name}
	if h.fields[key] == nil {
		h.fields[key] = &holders.Field{Owner: owner.dotted, Name: name, Static: static, Own: h.owns(owner.dotted), Class: owner.address}
	}
	return h.fields[key]
}
