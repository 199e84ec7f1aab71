package unwind

import (
	"slices"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
)

// Generated code has no unwind tables, and at an arbitrary pc its frame may be half built or half gone. But the
// code ahead must find its own way back. The tracer runs it forward on symbolic values, to a place where the
// frame is known, and so learns where the return address is now. One method thus covers prologues, epilogues,
// stubs with and without a frame, adapters, and native code without .eh_frame.
//
// It follows only moves, pushes, pops and constant sums, as a return address or a stack pointer passes through
// nothing else. The unwinder checks every return address that comes of it.

const (
	maxStores       = 256
	maxPendingPaths = 64
)

// ending is the instruction at which a path stopped.
type ending uint8

const (
	deadEnd      ending = iota
	returns             // a return
	calls               // a call; the path can go on after it
	buildsFrame         // sets up the frame pointer, or completes an interpreted frame; likewise
	leavesFrame         // takes sp back from the frame pointer; likewise
	jumpsOut            // to a fixed address outside the code
	jumpsByTable        // through memory
	jumpsByValue        // through the register in machine.target
	outOfSteps
)

// machine is the state on one path. Its values are in terms of the registers where the trace began.
type machine struct {
	pc        uint64
	registers [regPC]value
	target    value
	stores    int // how many of the tracer's stores are of this path
}

type store struct{ address, content value }

type tracer struct {
	cpu    processor
	memory proc.Memory
	code   hotspot.Range
	machine
	start      uint64
	steps      int
	movedSP    bool
	log        []store
	pending    []machine
	branched   map[uint64]bool
	nextOpaque register
	window     [maxInstructionBytes]byte
}

func (t *tracer) begin(pc uint64, code hotspot.Range, steps int) {
	t.code, t.steps, t.machine, t.nextOpaque = code, steps, machine{pc: pc}, opaque
	for r := range t.registers {
		t.registers[r] = value{base: register(r)}
	}
	t.start, t.pending, t.movedSP = pc, t.pending[:0], false
	if t.branched == nil {
		t.branched = map[uint64]bool{}
	}
	clear(t.branched)
}

// backtrack goes on with the last branch not taken, and reports whether there was one.
func (t *tracer) backtrack() bool {
	if len(t.pending) == 0 {
		return false
	}
	t.machine, t.pending = t.pending[len(t.pending)-1], t.pending[:len(t.pending)-1]
	return true
}

// run follows the current path to its next ending.
func (t *tracer) run() ending {
	for ; t.steps > 0; t.steps-- {
		if !t.code.Contains(t.pc) {
			return jumpsOut
		}
		sp := t.registers[regSP]
		end, stopped := t.cpu.execute(t)
		t.movedSP = t.movedSP || t.registers[regSP] != sp
		if stopped {
			t.steps--
			return end
		}
	}
	return outOfSteps
}

// fetch returns the code at the pc, up to a length, or nil.
func (t *tracer) fetch(length uint64) []byte {
	window := t.window[:min(length, t.code.End-t.pc)]
	if t.memory.Read(t.pc, window) != nil {
		return nil
	}
	return window
}

// jump reports false at a jump that a path has passed before, so that no loop is run twice.
func (t *tracer) jump(target uint64, conditional bool) bool {
	if t.branched[t.pc] {
		return false
	}
	t.branched[t.pc] = true
	if !conditional {
		t.pc = target
	} else if len(t.pending) < maxPendingPaths {
		taken := t.machine
		taken.pc = target
		t.pending = append(t.pending, taken)
	}
	return true
}

// set gives an sp that has become unknown a name of its own, so that what is pushed there can be found again.
func (t *tracer) set(r register, content value) {
	if r == regSP && content.base == opaque && t.nextOpaque < constant-1 {
		t.nextOpaque++
		content = value{base: t.nextOpaque}
	}
	t.registers[r] = content
}

func (t *tracer) save(address, content value) {
	if address.base != opaque && t.stores < maxStores {
		t.log = append(t.log[:t.stores], store{address, content})
		t.stores++
	}
}

func (t *tracer) load(address value) value {
	for _, stored := range slices.Backward(t.log[:t.stores]) {
		if stored.address == address {
			return stored.content
		}
	}
	if !address.known() {
		return unknown
	}
	return address.loaded()
}
