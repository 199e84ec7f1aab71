package inspect

import (
	"slices"
	"strings"
	"unicode"

	"jtop/internal/secret"
)

// Kind says what a Node is.
type Kind uint8

// The kinds.
const (
	Plain      Kind = iota // null, a number, a text or an enum's constant
	Instance               // has fields
	List                   // has elements
	Map                    // has entries
	Unreadable             // its Value says why
)

// Node is a value, with some of what it leads to.
type Node struct {
	Step    string // from its parent: a field's name, or an index or key in brackets
	Key     *Node  // in a map
	Kind    Kind
	Class   string
	Address uint64 // of an object, at the time
	// Value is nil, a bool, an int64, a float or a string. Beside children, it is the name of a thread or a class,
	// or the text in a byte[].
	Value    any
	IsText   bool // Value is the program's text, which goes in quotes
	Size     int  // of a collection or a text; below 0 if unknown
	Children []*Node
	More     bool   // it has children that were not read
	Repeated bool   // its children are shown elsewhere
	Warning  string // on the top node: why the whole may be wrong

	masked bool
}

// node reads a value, but not its children.
func (r *reader) node(at place) (*Node, *Object) {
	n, o := &Node{Step: at.step, masked: at.masked}, r.object(at.Value)
	if at.Type != 'L' {
		n.Value, n.Class = at.primitive()
		n.IsText = at.Type == 'C'
	} else if at.isObject() {
		n.Class, n.Address = o.class(), at.Bits
		r.describe(n, o, at.isTop)
	}
	if r.err != nil {
		n.Kind, n.Value, n.IsText, n.More = Unreadable, r.err.Error(), false, false
		r.err = keepIfFinal(r.err)
	} else if n.masked {
		n.mask()
	}
	if at.key != nil {
		n.Key, _ = r.node(*at.key)
	}
	return n, o
}

var enumFields = []string{"name", "ordinal", "hash"}

var boxes = []string{
	"java.lang.Boolean", "java.lang.Byte", "java.lang.Character", "java.lang.Short", "java.lang.Integer", "java.lang.Long",
	"java.lang.Float", "java.lang.Double", "java.util.concurrent.atomic.AtomicInteger", "java.util.concurrent.atomic.AtomicLong",
}

func (r *reader) describe(n *Node, o *Object, isTop bool) {
	self := reference(n.Address)
	setText := func(s string, length int) {
		var hasSecret bool
		n.Value, hasSecret = shown(s)
		n.IsText, n.Size, n.masked = true, length, n.masked || hasSecret && n.Kind != Plain
	}
	switch {
	case o.is("java.lang.String") || o.is("java.lang.AbstractStringBuilder"):
		setText(r.text(o))
	case o.Element == 'C':
		setText(decode(r.elements(self, 0, min(o.Length, maxChars))), o.Length)
	case slices.Contains(boxes, n.Class):
		n.Value, _ = o.get("value").primitive()
		n.IsText = n.Class == "java.lang.Character"
	case n.Class == "java.util.concurrent.atomic.AtomicBoolean":
		n.Value = o.get("value").Bits != 0
	case n.Class == "java.util.concurrent.atomic.LongAdder":
		n.Value = int64(o.get("base").int() + r.sumOfCells(o.get("cells")))
	case o.is("java.lang.Enum"):
		// A constant that is a singleton has fields of its own.
		n.Value, n.More = r.string(o.get("name")), isTop && slices.ContainsFunc(o.Fields, func(f Field) bool { return !slices.Contains(enumFields, f.Name) })
		if n.More {
			n.Kind = Instance
		}
	case o.Mirrors != "":
		n.Kind, n.Value, n.More = Instance, o.Mirrors, len(o.Fields) > 0
	default:
		n.Kind, n.More = Instance, len(o.Fields) > 0
		if c, isCollection := r.collection(self, o); isCollection {
			n.Kind, n.Size, n.More = List, c.size, c.size != 0
			if c.isMap {
				n.Kind = Map
			}
		}
		if o.is("java.lang.Thread") {
			setText(secret.Name(r.string(o.get("name"))), 0)
		}
		if o.Element == 'B' {
			s := decode(r.elements(self, 0, min(o.Length, maxChars)))
			setText(strings.TrimRight(s, "\x00"), o.Length)
			if !isReadable(n.Value.(string)) {
				n.Value, n.IsText = nil, false
			}
		}
	}
}

func isReadable(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r > '~' || r < ' ' && !unicode.IsSpace(r) })
}

// shown masks the secrets within a text, and cuts it.
func shown(s string) (_ string, hasSecret bool) {
	masked := secret.Text(s)
	runes := []rune(masked)
	return string(runes[:min(len(runes), maxShownChars)]), masked != s
}

// mask hides a value as a property's is hidden: whether it is set, and true or false, are no secrets.
func (n *Node) mask() {
	_, isBool := n.Value.(bool)
	isNumbers := n.Kind == List && n.Size > 0 && slices.Contains(numberArrays, n.Class)
	hasValue := n.Value != nil && n.Value != "" && !isBool
	if isNumbers || hasValue && (n.Kind == Plain || n.IsText) {
		n.Value, n.IsText, n.Size = secret.Mask, false, 0
	}
	if isNumbers {
		n.Kind, n.More = Plain, false
	}
}

var numberArrays = []string{"byte[]", "short[]", "int[]", "long[]", "float[]", "double[]"}
