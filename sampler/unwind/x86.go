package unwind

import (
	"jtop/internal/jvm/proc"
	"jtop/symbols"
)

// x86 is x86-64, on which a call pushes its return address.
type x86 struct{}

const (
	rax register = 0
	rdx register = 2 // has the thrower's pc while an exception passes from a frame to its caller
	rbx register = 3
	rsp          = regSP
	rbp          = regFP
	r13 register = 13
)

var x86Conventions = conventions{
	inBPF:           places{10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16},
	inPerf:          places{0, 2, 3, 1, 7, 6, 4, 5, 16, 17, 18, 19, 20, 21, 22, 23, 8},
	inSignal:        places{13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7, 16},
	signalContext:   40,
	signalReturn:    "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov rax, SYS_rt_sigreturn; syscall
	signalReturnPCs: []uint64{0, 7, 9},
	dwarf:           []register{0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15},
	method:          rbx, callerSP: r13, bytecode: r13,
	callStub: "call to interpreter",
}

func (x86) conventions() *conventions { return &x86Conventions }

func (x86) addressMask(symbols.Process) uint64 { return ^uint64(0) }

func (x86) endsInCall(code *[callBytes]byte) bool {
	for length := 2; length <= callBytes; length++ {
		if in, ok := decode(code[callBytes-length:]); ok && in.length == length && in.isCall() {
			return true
		}
	}
	return false
}

func (x86) transfer(code []byte) transfer {
	in, ok := decode(code)
	if !ok {
		return transfer{}
	}
	t := transfer{length: in.length}
	switch {
	case in.isCall():
		t.kind = callsOut
	case in.isBranch():
		t.kind = branches
	case in.isJump():
		t.kind = jumps
	case in.isIndirectJump(), in.opcode == 0xc3:
		t.kind = leaves
	case in.halts():
		t.kind = halts
	}
	if t.kind != goesOn && in.opcode != 0xff {
		t.distance = int64(in.length) + in.immediate
	}
	return t
}

func (x86) callee(_ proc.Memory, address uint64) uint64 { return address }

func (x86) pastLostLink(*Unwinder, *step) *step { return nil }

func (x86) returnRule(t *tracer) rule {
	return rule{pc: t.load(t.registers[rsp]), sp: t.registers[rsp].plus(wordBytes), fp: t.registers[rbp]}
}

// returnByValue gives the rules for a jump through a register that is a return, or that goes to the caller's
// exception handler.
func (x86) returnByValue(t *tracer) (rules []rule) {
	for _, pc := range []value{t.target, t.registers[rdx]} {
		if pc.known() && (pc.loads == 0 || pc.base == rsp || pc.base == rbp) {
			rules = append(rules, rule{pc: pc, sp: t.registers[rsp], fp: t.registers[rbp]})
		}
	}
	return rules
}

func (cpu x86) jumpRules(t *tracer) []rule {
	popped := rule{pc: t.load(t.registers[rsp].plus(-wordBytes)), sp: t.registers[rsp], fp: t.registers[rbp]}
	return append(cpu.returnByValue(t), cpu.returnRule(t), popped)
}

func (cpu x86) interpreterRules(t *tracer, end ending) (rules []rule, decided bool) {
	switch end {
	case buildsFrame:
		// A method's frame begins with its caller's sp. Any other is a collector's, on the slow path of a barrier.
		const pushR13 = "\x41\x55"
		if string(t.fetch(2)) != pushR13 {
			return nil, false
		}
		built := t.frameRule(2 * wordBytes)
		built.sp = t.registers[x86Conventions.callerSP]
		return []rule{built}, true
	case jumpsByValue:
		return cpu.returnByValue(t), true
	}
	return nil, end == leavesFrame || end == jumpsByTable || end == returns
}
