// Package holders finds the fields that hold a heap, by walking it while the program runs.
//
// A dump's dominators need tables of all objects. This keeps one bit for each, so it gives an object to the field
// through which it was reached first, and says where others lead to it too.
package holders

// Heap is one whose objects may move at any time. Nothing in it is trusted.
type Heap interface {
	// Roots returns the references from outside the heap's objects, as they are now.
	Roots(kind RootKind) []Edge
	// Prefetch makes the next reads of some objects cheap.
	Prefetch(addresses []uint64)
	// Read gives an Object without a Type for an address at which there is none.
	Read(address uint64) Object
	// Edges appends an object's references that are strong and not null. Of an array it takes the elements [from, to).
	Edges(edges []Edge, o *Object, from, to int) []Edge
	// Reread returns what a slot refers to now.
	Reread(slot uint64) uint64
	// Epoch rises whenever objects may have moved. It waits for a short pause to end.
	Epoch() uint32
	// InPause reports whether the last Epoch gave up waiting, as for a JVM that is stopped, starved or dead.
	InPause() bool
}

// RootKind orders the roots: a static field explains more than a local variable that leads to the same object.
type RootKind uint8

// The kinds.
const (
	OwnStatic RootKind = iota
	Static
	Thread
	Local
)

// Edge is a reference.
type Edge struct {
	Target uint64
	Slot   uint64 // where it is stored, or 0
	// Field is nil for an element, and for a field that only carries: one of a collection or of the JDK.
	Field *Field
	// Guessed marks a word of a frame, which may be no reference at all.
	Guessed bool
}

// Field is one that tells a person who holds something.
type Field struct {
	Owner, Name string // a root that is no field has only a name
	Static      bool
	Own         bool   // it is the application's
	Class       uint64 // the heap's own handle for the owner

	last struct{ parent, child *node }
}

func (f *Field) String() string {
	if f.Owner == "" {
		return f.Name
	}
	return f.Owner + "." + f.Name
}

// Type is a class.
type Type struct {
	Name      string
	Container bool // a collection, or a part of one
	Owner     bool // its references have Fields
	Own       bool
	Layout    any // the heap's own

	instances int
	last      struct {
		node  *node
		tally *tally
	}
}

// Object is one as it was read.
type Object struct {
	Address uint64 // differs from the one asked for if it has been copied
	Type    *Type
	Bytes   int64
	Length  int // of an array of references
}
