package unwind

import (
	"math/bits"

	"jtop/internal/profile"
)

// site says how a pc was come by, which decides what can be assumed there.
type site uint64

// A site is kept in the high bits of a step's key, which no user address has.
const (
	returnSite   site = iota << 61 // a return address
	interrupted                    // any instruction
	anchored                       // from an anchor, so the frame is whole
	bytecodeSite                   // no pc, but an interpreted frame's bytecode pointer
	methodSite                     // no pc, but a method
	kernelSite                     // the low bits of a kernel address
	addressLimit = 1 << 56
)

type stepKind uint8

const (
	// byRules tries the step's rules in order.
	byRules stepKind = iota
	// bySize is byRules for the commonest rule.
	bySize
	interpreted
	// entering is in the interpreter, before the method has a frame.
	entering
	deoptimized
	entryFrame
	continuationEntry
	returnBarrier
	signalFrame
	outermost
)

// step is all that is known of one pc: the frames that it stands for, and the way to its caller.
type step struct {
	// What every frame needs comes first, in one cache line.
	heldIn     uint64            // the last round in which it was found right
	frames     []profile.FrameID // innermost first
	frameBytes uint64            // for deoptimized, the offset of the original pc
	kind       stepKind
	native     bool
	// switching is true in the code that moves a virtual thread's frames to or from the heap.
	switching bool
	// rebuildsFrames is true in the stubs that turn a compiled frame into interpreted ones.
	rebuildsFrames bool
	upcall         bool   // its caller is native code, so an anchor is of frames further out
	nameless       bool   // its frame is the marker Unloaded
	method         uint64 // of an interpreted frame

	owner   *owner
	rules   []rule
	failure profile.Gap // if no rule leads to a caller
}

// leadsNowhere reports whether nothing is known of the frame at the step's pc.
func (s *step) leadsNowhere() bool { return s.kind == byRules && s.rules == nil }

// Limits on the caches, which are emptied when they pass one.
const (
	maxSteps = 100_000
	// maxMethodBytes counts names and line tables, whose sizes the target chooses.
	maxMethodBytes = 16 << 20
	maxFlowBytes   = 8 << 20
)

// stepTable maps keys to steps. Each frame of each sample is looked up here, so it spares the work that a Go map
// does to allow deletion and to resist chosen keys. A target that chose its addresses could only slow it down.
type stepTable struct {
	slots []stepSlot
	count int
}

type stepSlot struct {
	key  uint64
	step *step
}

func newStepTable() stepTable { return stepTable{slots: make([]stepSlot, 1024)} }

func (t *stepTable) slot(key uint64) *stepSlot {
	mask := uint64(len(t.slots) - 1)
	for i := bits.RotateLeft64(key*0x9e3779b97f4a7c15, 24); ; i++ {
		if slot := &t.slots[i&mask]; slot.key == key || slot.step == nil {
			return slot
		}
	}
}

func (t *stepTable) put(key uint64, s *step) {
	slot := t.slot(key)
	if slot.step == nil {
		t.count++
	}
	*slot = stepSlot{key, s}
	if t.count > len(t.slots)/2 {
		old := t.slots
		t.slots = make([]stepSlot, 2*len(old))
		for _, slot := range old {
			if slot.step != nil {
				*t.slot(slot.key) = slot
			}
		}
	}
}
