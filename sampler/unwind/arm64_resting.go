package unwind

import (
	"encoding/binary"

	"jtop/internal/profile"
)

// Of a sleeping thread the kernel tells only the pc and sp, and a function that does no more than a system call
// keeps its return address in the link register. Its caller's frame begins at sp, though, with the frame record:
// the frame pointer and the return address of the function before. That one's call tells who is between.

func (cpu *arm64) pastLostLink(u *Unwinder, s *step) *step {
	if !u.interrupted || u.registers[regLink] != 0 || len(s.rules) == 0 || s.rules[0].pc != (value{base: regLink}) {
		return nil
	}
	stack := &u.in.Stack
	record := s.rules[0].sp.evaluate(&u.registers, stack)
	fp, pc := stack.word(record), stack.at(record, wordBytes)&u.addressMask
	caller := u.find(pc, returnSite)
	if caller == nil || !caller.native || len(caller.rules) == 0 || fp >= stack.end() {
		return nil
	}
	// A frame pointer leads to its own function's record, whose distance from sp is in that function's rule.
	sp := fp
	if saved := caller.rules[0].fp; saved.base == regSP && saved.loads == 1 {
		sp -= uint64(saved.offsets[0])
	}
	if sp <= record {
		return nil
	}
	if between := u.find(cpu.calleeBefore(u, pc), interrupted); between != nil && between.native {
		u.appendFrames(between)
	} else {
		u.mark(profile.NativeFrames)
	}
	u.moveTo(pc, sp, fp)
	return caller
}

// calleeBefore returns the function of the call before a return address, or 0 if that call is through a register.
func (*arm64) calleeBefore(u *Unwinder, pc uint64) uint64 {
	read := func(address uint64) uint64 {
		if u.cache.Read(address, u.scratch[:wordBytes]) != nil {
			return 0
		}
		return binary.LittleEndian.Uint64(u.scratch[:])
	}
	pc -= instructionBytes
	call := word(read(pc))
	if !call.is(0xfc000000, 0x94000000) { // bl
		return 0
	}
	callee := pc + uint64(instructionBytes*call.signed(0, 26))
	// An entry of the procedure linkage table begins with `adrp x16` and `ldr x17, [x16, #offset]`.
	page, load := word(read(callee)), word(read(callee+instructionBytes))
	if page.is(0x9f00001f, 0x90000010) && load.is(0xffc003ff, 0xf9400211) {
		pages := page.signed(5, 19)<<2 + int64(page.field(29, 2))
		return read((callee>>12+uint64(pages))<<12 + wordBytes*uint64(load.field(10, 12)))
	}
	return callee
}
