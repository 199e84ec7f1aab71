package unwind

import (
	"slices"

	"jtop/internal/hotspot"
	"jtop/internal/proc"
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
	returns             // ret
	calls               // a call; the path can go on after it
	buildsFrame         // mov rbp, rsp; likewise
	leavesFrame         // leave; likewise
	jumpsOut            // to a fixed address outside the code
	jumpsByTable        // through memory
	jumpsByValue        // through the register in machine.target
	outOfSteps
)

// machine is the state on one path. Its values are in terms of the registers where the trace began.
type machine struct {
	pc        uint64
	registers [rip]value
	target    value
	stores    int // how many of the tracer's stores are of this path
}

type store struct{ address, content value }

type tracer struct {
	memory proc.Memory
	code   hotspot.Range
	machine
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
	t.pending, t.movedSP = t.pending[:0], false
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
		window := t.window[:min(maxInstructionBytes, t.code.End-t.pc)]
		if t.memory.Read(t.pc, window) != nil {
			return deadEnd
		}
		in, ok := decode(window)
		if !ok {
			return deadEnd
		}
		t.pc += uint64(in.length)
		sp := t.registers[rsp]
		end, stopped := t.execute(&in)
		t.movedSP = t.movedSP || t.registers[rsp] != sp
		if stopped {
			t.steps--
			return end
		}
	}
	return outOfSteps
}

func (t *tracer) execute(in *instruction) (end ending, stopped bool) {
	switch {
	case in.isCall():
		t.registers[rax] = unknown
		return calls, true
	case in.isBranch(), in.opcode == 0xe9, in.opcode == 0xeb:
		return deadEnd, !t.jump(in)
	case in.opcode == 0xff && in.extension() == 4 && in.memory:
		return jumpsByTable, true
	case in.opcode == 0xff && in.extension() == 4:
		t.target = t.registers[in.rm]
		return jumpsByValue, true
	case in.opcode == 0xc3:
		return returns, true
	case in.opcode == 0xc9:
		t.registers[rsp] = t.registers[rbp]
		t.registers[rbp] = t.pop()
		return leavesFrame, true
	case in.opcode == 0xcc, in.opcode == 0xf4, in.opcode == twoByte+0x0b: // int3, hlt, ud2
		return deadEnd, true
	}
	t.move(in)
	copiesSP := in.opcode == 0x8b && in.reg == rbp && in.rm == rsp || in.opcode == 0x89 && in.reg == rsp && in.rm == rbp
	return buildsFrame, copiesSP && in.wide && !in.memory
}

// jump reports false at a jump that a path has passed before, so that no loop is run twice.
func (t *tracer) jump(in *instruction) bool {
	if t.branched[t.pc] {
		return false
	}
	t.branched[t.pc] = true
	target := t.pc + uint64(in.immediate)
	if !in.isBranch() {
		t.pc = target
	} else if len(t.pending) < maxPendingPaths {
		taken := t.machine
		taken.pc = target
		t.pending = append(t.pending, taken)
	}
	return true
}

func (t *tracer) move(in *instruction) {
	switch op := in.opcode; {
	case op&^7 == 0x50:
		t.push(t.registers[in.reg])
	case op&^7 == 0x58:
		t.registers[in.reg] = t.pop()
	case op == 0x68, op == 0x6a, op == 0x9c: // push an immediate, or the flags
		t.push(unknown)
	case op == 0x9d:
		t.pop()
	case op == 0xff && in.extension() == 6:
		t.push(t.operand(in))
	case op == 0x8f:
		t.setOperand(in, t.pop())
	case op&^7 == 0xb8:
		t.registers[in.reg] = unknown
	case !in.wide:
	case op == 0x89:
		t.setOperand(in, t.registers[in.reg])
	case op == 0x8b:
		t.set(in.reg, t.operand(in))
	case op == 0x8d:
		t.set(in.reg, t.address(in))
	case op == 0x87:
		other := t.operand(in)
		t.setOperand(in, t.registers[in.reg])
		t.set(in.reg, other)
	case op == 0x81, op == 0x83:
		t.arithmetic(in)
	case op < 0x38 && op&7 == 1: // arithmetic other than cmp, to the ModRM operand
		t.setOperand(in, unknown)
	case op < 0x38 && op&7 == 3:
		t.set(in.reg, unknown)
	}
}

func (t *tracer) arithmetic(in *instruction) {
	const add, and, sub, cmp = 0, 4, 5, 7
	switch in.extension() {
	case add:
		t.setOperand(in, t.operand(in).plus(in.immediate))
	case sub:
		t.setOperand(in, t.operand(in).plus(-in.immediate))
	case cmp:
	case and:
		// Code that aligns sp either restores it later, or knew it to be aligned.
		if in.memory || in.rm != rsp {
			t.setOperand(in, unknown)
		}
	default:
		t.setOperand(in, unknown)
	}
}

// set gives an rsp that has become unknown a name of its own, so that what is pushed there can be found again.
func (t *tracer) set(r register, content value) {
	if r == rsp && content.base == opaque && t.nextOpaque < ^register(0) {
		t.nextOpaque++
		content = value{base: t.nextOpaque}
	}
	t.registers[r] = content
}

func (t *tracer) address(in *instruction) value {
	if !in.simple {
		return unknown
	}
	return t.registers[in.rm].plus(in.displacement)
}

func (t *tracer) operand(in *instruction) value {
	if in.memory {
		return t.load(t.address(in))
	}
	return t.registers[in.rm]
}

func (t *tracer) setOperand(in *instruction, content value) {
	if in.memory {
		t.save(t.address(in), content)
	} else {
		t.set(in.rm, content)
	}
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

func (t *tracer) push(content value) {
	t.registers[rsp] = t.registers[rsp].plus(-wordBytes)
	t.save(t.registers[rsp], content)
}

func (t *tracer) pop() value {
	content := t.load(t.registers[rsp])
	t.registers[rsp] = t.registers[rsp].plus(wordBytes)
	return content
}
