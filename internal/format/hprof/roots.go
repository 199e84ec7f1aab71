package hprof

import (
	"fmt"
	"slices"

	"jtop/internal/text"
)

const classValueMap = "java.lang.ClassValue$ClassValueMap"

// roots are what the JVM itself holds. A thread's local variables count as references from the thread.
type roots struct {
	rootTags map[uint64]byte    // by id
	rootIDs  []uint64           // those that explain most come first
	locals   map[uint64][]local // by the thread's id
	stacks   *stacks
}

type local struct {
	id    uint64
	frame string // "" if unknown
}

// stacks are the threads' stack traces. They are kept only until the local variables have been placed in them.
type stacks struct {
	traces     map[uint32]span // a thread's serial number to the ids of its frames
	frames     map[uint64]int
	classNames map[uint32]uint64
	described  map[string]string
}

func newStacks() *stacks {
	return &stacks{traces: map[uint32]span{}, frames: map[uint64]int{}, classNames: map[uint32]uint64{}, described: map[string]string{}}
}

func (d *Dump) readRoots(found *contents, records []int) {
	d.rootTags, d.locals = map[uint64]byte{}, map[uint64][]local{}
	threads := map[uint32]uint64{}
	for _, at := range records {
		if d.data[at] == tagThread {
			threads[d.u32(at+1+d.idBytes)] = d.id(at + 1)
		}
	}
	order := []byte{tagSystemClass, tagThread, tagJNIGlobal}
	slices.SortStableFunc(records, func(a, b int) int {
		return int(uint8(slices.Index(order, d.data[a]))) - int(uint8(slices.Index(order, d.data[b])))
	})
	for _, at := range records {
		tag, id, rest := d.data[at], d.id(at+1), at+1+d.idBytes
		if (tag == tagJavaLocal || tag == tagJNILocal) && threads[d.u32(rest)] != 0 {
			thread := threads[d.u32(rest)]
			d.locals[thread] = append(d.locals[thread], local{id, d.describeFrame(found, d.u32(rest), d.u32(rest+4))})
		} else {
			d.addRoot(id, tag)
		}
	}
	// Most JDKs write the roots last, so a truncated dump has none.
	lacksRoots := d.Truncated || len(d.rootIDs) == 0
	for _, c := range d.all {
		if c.at != 0 && (lacksRoots || c.elementType > typeReference) {
			d.addRoot(c.id, tagSystemClass)
		}
		c.isRoot = c.at == 0 || d.rootTags[c.id] != 0
	}
	d.stacks = nil
}

func (d *Dump) addRoot(id uint64, tag byte) {
	if d.rootTags[id] == 0 && id != 0 {
		d.rootTags[id], d.rootIDs = tag, append(d.rootIDs, id)
	}
}

func (d *Dump) describeFrame(found *contents, thread, depth uint32) string {
	trace, id := d.stacks.traces[thread], d.idBytes
	slot := trace.start + int(depth)*id
	if slot+id > trace.end || d.stacks.frames[d.id(slot)] == 0 {
		return ""
	}
	at := d.stacks.frames[d.id(slot)]
	key := d.data[at+id : at+4*id+8] // all but the frame's own id
	if known, ok := d.stacks.described[string(key)]; ok {
		return known
	}
	frame := text.TypeName(d.stringOf(found, d.stacks.classNames[d.u32(at+4*id)])) + "." + d.stringOf(found, d.id(at+id))
	if line := int32(d.u32(at + 4*id + 4)); line > 0 {
		frame += fmt.Sprintf("(%s:%d)", d.stringOf(found, d.id(at+3*id)), line)
	}
	d.stacks.described[string(key)] = frame
	return frame
}

// describeRoot says why an object at which a path begins is alive.
func (d *Dump) describeRoot(o Object) string {
	if c := d.mirrored(o); c != nil {
		return "class " + c.name
	}
	name := d.classOf(o).name
	if name == classValueMap {
		return "a class's ClassValue map"
	}
	switch d.rootTags[d.address(o)] {
	case 0:
		return name + " whose holder is missing from the dump"
	case tagThread:
		return d.Describe(o)
	case tagJNIGlobal:
		return "JNI global reference to " + name
	case tagMonitor:
		return "locked " + name
	case tagJavaLocal, tagJNILocal, tagNativeStack, tagThreadBlock:
		return name + " on a thread's stack"
	}
	return name + " that the JVM holds"
}
