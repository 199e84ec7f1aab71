package unwind

import (
	"encoding/binary"
	"math/bits"

	"jtop/internal/jvm/proc"
	"jtop/symbols"
)

// arm64 is AArch64, on which a call leaves its return address in the link register. That register goes on looking
// like a return address long after it has been saved, so a rule uses it only where the code ahead does.
type arm64 struct{ abi conventions }

// The numbers of arm64's registers, as the kernel and DWARF have them.
const (
	scratchX, secondScratchX = 8, 9
	frameX, linkX, stackX    = 29, 30, 31
	programX                 = 32
)

// arm64Sampled are the registers through which the JVM and the C library pass a return address, a stack pointer,
// a method or a bytecode pointer.
var arm64Sampled = places{3, 4, scratchX, secondScratchX, stackX, frameX, linkX, 10, 12, 13, 15, 16, 17, 19, 20, 22, programX}

const regLink register = 6

// arm64Registers gives the register of each number, or opaque.
var arm64Registers = func() (registers [programX]register) {
	for number := range registers {
		registers[number] = opaque
	}
	for r, number := range arm64Sampled[:regPC] {
		registers[number] = register(r)
	}
	return registers
}()

var arm64Conventions = conventions{
	inBPF:           places{0, 1, 2, 3, 19, 17, 18, 4, 6, 7, 9, 10, 11, 13, 14, 16, 20},
	inPerf:          arm64Sampled,
	inSignal:        arm64Sampled,
	signalContext:   128 + 176 + 8,                      // the siginfo, the ucontext's head, the fault address
	signalReturn:    "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, SYS_rt_sigreturn; svc 0
	signalReturnPCs: []uint64{0, 4, 8},
	dwarf:           arm64Registers[:],
	method:          arm64Registers[12], bytecode: arm64Registers[22],
	callStub: "call trampoline",
}

func newArm64(callerSP uint32) *arm64 {
	cpu := &arm64{arm64Conventions}
	cpu.abi.callerSP = arm64Registers[callerSP]
	return cpu
}

func (cpu *arm64) conventions() *conventions { return &cpu.abi }

// A signature takes the bits that the kernel's address space leaves over. The first thread's stack is at its top.
func (*arm64) addressMask(process symbols.Process) uint64 {
	const usualBits = 48
	mappings, _ := process.NamedMappings()
	if len(mappings) == 0 {
		return 1<<usualBits - 1
	}
	return 1<<bits.Len64(mappings[len(mappings)-1].End-1) - 1
}

func (*arm64) endsInCall(code *[callBytes]byte) bool {
	return word(binary.LittleEndian.Uint32(code[callBytes-instructionBytes:])).isCall()
}

func (*arm64) transfer(code []byte) transfer {
	if len(code) < instructionBytes {
		return transfer{}
	}
	w, t := word(binary.LittleEndian.Uint32(code)), transfer{length: instructionBytes}
	distance, conditional, direct := w.jump()
	switch {
	case conditional:
		t.kind, t.distance = branches, distance
	case direct:
		t.kind, t.distance = jumps, distance
	case w.is(0xfc000000, 0x94000000): // bl
		t.kind, t.distance = callsOut, instructionBytes*w.signed(0, 26)
	case w.isCall():
		t.kind = callsOut
	case w.is(0xfe000000, 0xd6000000): // br and ret
		t.kind = leaves
	case w.is(0xff000000, 0xd4000000): // brk, hlt, and dcps1, with which the JVM stops
		t.kind = halts
	}
	return t
}

func (*arm64) callee(memory proc.Memory, address uint64) uint64 {
	const trampoline = "\x48\x00\x00\x58\x00\x01\x1f\xd6" // ldr x8, the word after these; br x8
	var code [2 * wordBytes]byte
	if memory.Read(address, code[:]) != nil || string(code[:wordBytes]) != trampoline {
		return address
	}
	return binary.LittleEndian.Uint64(code[wordBytes:])
}

func (*arm64) returnRule(t *tracer) rule {
	return rule{pc: t.registers[regLink], sp: t.registers[regSP], fp: t.registers[regFP]}
}

// While an exception passes from a frame to its caller, the thrower's pc is in x3.
func (cpu *arm64) jumpRules(t *tracer) []rule {
	returned, thrown := cpu.returnRule(t), cpu.returnRule(t)
	thrown.pc = t.registers[arm64Registers[3]]
	return []rule{returned, thrown}
}

func (cpu *arm64) interpreterRules(t *tracer, end ending) (rules []rule, decided bool) {
	switch end {
	case buildsFrame:
		// The last store has the caller's sp, just below the two words that the frame pointer leads to.
		last := t.log[t.stores-1]
		return []rule{{pc: t.load(last.address.plus(2 * wordBytes)), sp: last.content, fp: t.load(last.address.plus(wordBytes))}}, true
	case returns, jumpsByValue:
		// After a call into the JVM, the interpreter points the link register at itself, and its frame stays.
		if t.registers[regLink].base == regPC {
			return nil, true
		}
		return []rule{cpu.returnRule(t)}, true
	}
	return nil, end == leavesFrame || end == jumpsByTable
}
