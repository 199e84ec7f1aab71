package unwind

import (
	"debug/elf"
	"math/bits"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/symbols"
)

// processor is all that the unwinder knows of an instruction set. It is chosen by the JVM that is read, and not by
// the machine that jtop runs on, so that any machine can replay any samples.
//
// The rest holds on every processor: the two highest words of a Java frame are the return address and the caller's
// frame pointer, and an interpreted frame's own frame pointer leads to them.
type processor interface {
	conventions() *conventions
	// addressMask has the bits that a process's code addresses can have.
	addressMask(symbols.Process) uint64
	// endsInCall reports whether code ends with a call, as the code before a return address does.
	endsInCall(code *[callBytes]byte) bool
	// pastLostLink goes on beyond a native function whose return address is in a register that was not sampled.
	pastLostLink(*Unwinder, *step) *step

	// transfer decodes the first instruction of code as far as where it leads. Its length is 0 if it is not valid.
	transfer(code []byte) transfer
	// callee is the code that a call of an address comes to, past any trampoline in the caller.
	callee(memory proc.Memory, address uint64) uint64

	// execute runs the instruction at the tracer's pc, and reports whether the path stops there.
	execute(*tracer) (end ending, stopped bool)
	// returnRule is the rule for a tracer that stands at a function's first instruction, or at its return.
	returnRule(*tracer) rule
	// jumpRules are the rules to try for a tracer that has come to a jump through a register in a stub.
	jumpRules(*tracer) []rule
	// interpreterRules says what an ending in the interpreter tells of the frame, if it decides anything.
	interpreterRules(*tracer, ending) (rules []rule, decided bool)
}

func processorOf(vm *hotspot.VM) processor {
	if vm.Machine == elf.EM_AARCH64 {
		return newArm64(vm.Arm64CallerSP())
	}
	return x86{}
}

// callBytes is the length of the longest call instruction.
const callBytes = 8

// Registers are the seventeen that the unwinder can need. On x86-64 those are all sixteen, numbered as instructions
// encode them, and then the pc. On arm64 they are a choice, with sp, the frame pointer and the pc in the same places.
type Registers [17]uint64

// register is an index into Registers.
type register uint8

const (
	regSP register = 4
	regFP register = 5
	regPC register = 16
	// From here on, each number stands for a value that cannot be told from the sample.
	opaque register = 17
	// constant is the base of a plain number.
	constant register = 255
)

// places says where each register is in an array of the kernel's.
type places [len(Registers{})]uint8

// conventions are where the kernel, the compilers and the JVM keep things on one processor.
type conventions struct {
	inBPF, inPerf, inSignal places
	// signalContext is the offset from a signal frame's sp to the saved registers.
	signalContext uint64
	// signalReturn is the code to which every signal handler returns. signalReturnPCs are the offsets in it of its
	// instructions, and of the pc during the system call.
	signalReturn    string
	signalReturnPCs []uint64

	// dwarf gives the register of each DWARF number.
	dwarf []register

	// The interpreter has the method and its caller's sp in registers while it builds a frame, and the bytecode
	// pointer once it is built.
	method, callerSP, bytecode register
	// callStub names the code in a compiled method by which it reaches some callees.
	callStub string
}

// host has the conventions of the kernel that takes the samples.
var host = func() *conventions {
	if proc.HostMachine == elf.EM_AARCH64 {
		return &arm64Conventions
	}
	return &x86Conventions
}()

// RegistersAt is for a thread of which only the pc and sp are known.
func RegistersAt(pc, sp uint64) Registers { return Registers{regPC: pc, regSP: sp} }

// RegistersFromBPF takes the registers that the BPF program copied.
func RegistersFromBPF(copied *[21]uint64) (registers Registers) {
	for r, place := range &host.inBPF {
		registers[r] = copied[place]
	}
	return registers
}

// RegistersFromCore takes those of a core file's thread. They lie as BPF has them on x86-64, and as perf numbers them on arm64.
func RegistersFromCore(machine elf.Machine, saved *[33]uint64) (registers Registers) {
	places := &x86Conventions.inBPF
	if machine == elf.EM_AARCH64 {
		places = &arm64Conventions.inPerf
	}
	for r, place := range places {
		registers[r] = saved[place]
	}
	return registers
}

// PerfRegisterMask is the sample_regs_user to ask a perf event for. It has as many bits as there are Registers.
func PerfRegisterMask() uint64 { return perfMask }

var perfMask = func() (mask uint64) {
	for _, place := range &host.inPerf {
		mask |= 1 << place
	}
	return mask
}()

// RegistersFromPerf takes the registers of PerfRegisterMask, in the order in which a perf event's sample has them.
func RegistersFromPerf(sampled *[len(Registers{})]uint64) (registers Registers) {
	for r, place := range &host.inPerf {
		registers[r] = sampled[bits.OnesCount64(perfMask&(1<<place-1))]
	}
	return registers
}

// PC returns the program counter.
func (r *Registers) PC() uint64 { return r[regPC] }

// SP returns the stack pointer.
func (r *Registers) SP() uint64 { return r[regSP] }

// signalRegisters reads the interrupted registers from the signal frame at sp.
func (c *conventions) signalRegisters(stack *Bytes, sp uint64) (registers Registers) {
	for r, place := range &c.inSignal {
		registers[r] = stack.word(sp + c.signalContext + wordBytes*uint64(place))
	}
	return registers
}
