package hotspot

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// callWrapperSlot is in words from an entry frame's frame pointer. Only x86-64 builds always export it.
func (vm *VM) callWrapperSlot(need *needs) int64 {
	const name = "frame::entry_frame_call_wrapper_offset"
	if _, exported := vm.structs.constants[name]; !exported && vm.Machine == elf.EM_AARCH64 {
		return -8
	}
	return need.constant(name)
}

// Arm64CallerSP is the number of the register in which an arm64 JVM gives an interpreted method its caller's sp.
func (vm *VM) Arm64CallerSP() uint32 {
	if vm.Version.Major >= 20 {
		return 19
	}
	return 13
}

// deoptCallBefore returns where a deoptimization handler of JDK 26 or later begins, from its jump back to there.
func (vm *VM) deoptCallBefore(r *reader, jump uint64) uint64 {
	if vm.Machine == elf.EM_AARCH64 { // the call is one instruction or three, by how far it goes
		return jump + uint64(int32(r.u32(jump))<<6>>4)
	}
	const callBytes = 5
	return jump - callBytes
}

// barrierBytes is how much code tells the return barrier.
const barrierBytes = 8

// barrierOffset recognizes the start of the return barrier, which loads sp from the thread to go back to the
// continuation's entry. It returns the offset in the thread, or 0 for other code.
func (vm *VM) barrierOffset(code []byte) uint64 {
	word := binary.LittleEndian.Uint32
	if vm.Machine == elf.EM_AARCH64 {
		const load, offsetBits, moveToSP = 0xf9400388, 0xfff << 10, 0x9100011f // ldr x8, [x28, #offset]; mov sp, x8
		if word(code)&^offsetBits == load && word(code[4:]) == moveToSP {
			return 8 * uint64(word(code)&offsetBits>>10)
		}
	} else if offset, ok := bytes.CutPrefix(code, []byte{0x49, 0x8b, 0xa7}); ok { // mov rsp, [r15+offset]
		return uint64(word(offset))
	}
	return 0
}
