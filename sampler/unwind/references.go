package unwind

import (
	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
)

// maxPointers bounds what one walk collects.
const maxPointers = 2048

// Pointers returns the words in which the last walk's frames may refer to objects, innermost first. The walk's input
// must have asked for them. They are valid until the next walk.
func (u *Unwinder) Pointers() []hotspot.Pointer { return u.pointers }

func (u *Unwinder) addPointer(value uint64, narrow bool) {
	if narrow {
		value = uint64(uint32(value))
	}
	if value != 0 && len(u.pointers) < maxPointers {
		u.pointers = append(u.pointers, hotspot.Pointer{Value: value, Narrow: narrow})
	}
}

// collectCompiled takes only what the frame's oop map names, as its other slots keep what earlier calls left there.
func (u *Unwinder) collectCompiled(stack *Bytes, pc, sp, fp uint64) {
	b := u.blobAt(pc & u.addressMask)
	if b == nil || b.Compiled == nil {
		return
	}
	for _, slot := range u.code.Slots(b.Compiled, pc&u.addressMask) {
		if slot.InRegister {
			u.addPointer(fp, slot.Narrow)
		} else {
			u.addPointer(stack.word(sp+slot.Offset), slot.Narrow)
		}
	}
}

// collectInterpreted takes a frame's operands, monitors and locals. Which of them are references is not known here.
func (u *Unwinder) collectInterpreted(stack *Bytes, sp, fp, end uint64) {
	fixed := hotspot.Range{Start: fp + uint64(u.code.Frames.BytecodePointer), End: fp + 2*wordBytes}
	for at := max(sp, stack.Start); at < min(end, stack.end()) && len(u.pointers) < maxPointers; at += wordBytes {
		if !fixed.Contains(at) {
			u.addPointer(stack.word(at), false)
		}
	}
}

// Guards returns those of a method that a walk has met. Of the JDK's core it keeps none.
func (u *Unwinder) Guards(method profile.Method) (guards []hotspot.Guard, known bool) {
	guards, known = u.guards[method]
	return guards, known
}

func (u *Unwinder) noteGuards(m *method) {
	if u.guards == nil {
		u.guards = map[profile.Method][]hotspot.Guard{}
	}
	if !m.Permanent() && len(u.guards) < maxHidden {
		u.guards[u.recorder.Methods[m.id]] = m.Guards
	}
}
