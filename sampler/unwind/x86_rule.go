package unwind

import "bytes"

// Registers are x86-64's sixteen, numbered as instructions encode them, and then the pc.
type Registers [17]uint64

// RegistersAt is for a thread of which only the pc and sp are known.
func RegistersAt(pc, sp uint64) Registers { return Registers{rip: pc, rsp: sp} }

type register uint8

const (
	rax register = 0
	rdx register = 2
	rbx register = 3
	rsp register = 4
	rbp register = 5
	r13 register = 13
	rip register = 16
	// From here on, each number stands for a value that cannot be told from the sample.
	opaque register = 17
)

// What the interpreter and the adapters keep in registers.
const (
	methodRegister    = rbx // while a frame is being built
	callerSPRegister  = r13 // likewise
	bytecodeRegister  = r13 // once it is built
	throwerPCRegister = rdx // while an exception passes from a frame to its caller
)

const (
	wordBytes = 8
	maxLoads  = 3
)

// value is a register plus an offset, followed by a few steps of "load from there, and add".
type value struct {
	base    register
	loads   uint8
	offsets [maxLoads + 1]int32
}

var unknown = value{base: opaque}

func (v value) plus(offset int64) value {
	v.offsets[v.loads] += int32(offset)
	return v
}

func (v value) loaded() value {
	if v.loads == maxLoads {
		return unknown
	}
	v.loads++
	return v
}

func (v value) known() bool { return v.base < opaque }

// evaluate gives 0 if the value cannot be had.
func (v *value) evaluate(registers *Registers, stack *Bytes) uint64 {
	if !v.known() || registers[v.base] == 0 {
		return 0
	}
	result := registers[v.base] + uint64(v.offsets[0])
	for i := range v.loads {
		if result = stack.word(result); result == 0 {
			return 0
		}
		result += uint64(v.offsets[i+1])
	}
	return result
}

// rule finds the caller's pc, sp and rbp.
type rule struct{ pc, sp, fp value }

// sizedRule is for a frame of a fixed size, whose two highest words are the return address and the saved rbp.
func sizedRule(frameBytes uint64) rule {
	sp := value{base: rsp}.plus(int64(frameBytes))
	return rule{pc: sp.plus(-8).loaded(), sp: sp, fp: sp.plus(-16).loaded()}
}

// linkedRule is for a frame that begins with `push rbp; mov rbp, rsp`.
var linkedRule = rule{
	pc: value{base: rbp}.plus(8).loaded(), sp: value{base: rbp}.plus(16), fp: value{base: rbp}.loaded(),
}

// callBytes is the length of the longest call instruction.
const callBytes = 8

// endsInCall reports whether code ends with a call, as the code before a return address does.
func endsInCall(code *[callBytes]byte) bool {
	for length := 2; length <= callBytes; length++ {
		if in, ok := decode(code[callBytes-length:]); ok && in.length == length && in.isCall() {
			return true
		}
	}
	return false
}

// signalReturn is `mov rax, SYS_rt_sigreturn; syscall`, to which every signal handler returns.
var signalReturn = []byte{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}

// signalReturnPCs are the offsets in it of its instructions, and of the pc during the system call.
var signalReturnPCs = []uint64{0, 7, 9}

func isSignalReturn(code []byte) bool { return bytes.HasPrefix(code, signalReturn) }

// signalRegisters reads the interrupted registers from the ucontext at sp.
func signalRegisters(stack *Bytes, sp uint64) (registers Registers) {
	const firstRegister = 40
	for register, place := range [...]uint64{13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7, 16} {
		registers[register] = stack.word(sp + firstRegister + wordBytes*place)
	}
	return registers
}
