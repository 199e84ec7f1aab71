package unwind

import "encoding/binary"

// arm64Tracer runs arm64 instructions.
type arm64Tracer struct{ *tracer }

func (cpu *arm64) execute(generic *tracer) (end ending, stopped bool) {
	t := arm64Tracer{generic}
	code := t.fetch(instructionBytes)
	if len(code) < instructionBytes {
		return deadEnd, true
	}
	w := word(binary.LittleEndian.Uint32(code))
	t.pc += instructionBytes
	switch {
	case w.is(0x1c000000, 0x14000000):
		return t.control(w)
	case w.is(0x1c000000, 0x10000000):
		t.withImmediate(w)
		return leavesFrame, w == 0x910003bf // mov sp, x29
	case w.is(0x0e000000, 0x0a000000):
		t.withRegister(w)
	case w == 0xf90007a0: // str x0, [x29, #8]: the return goes to an exception handler, in the same caller
	case w.is(0x0a000000, 0x08000000):
		logged := t.stores
		t.transfer(w)
		// stp xzr, callerSP, [sp, #n] completes an interpreted frame.
		return buildsFrame, w.is(0xffc003ff, 0xa90003ff) && arm64Registers[w.field(10, 5)] == cpu.abi.callerSP && t.stores == logged+2
	case w.is(0xffa0f800, 0x04205000): // addvl and addpl, by the size of a vector
		t.writeOrSP(w.rd(), unknown)
	case w.is(0x1e000000, 0): // udf, and data
		return deadEnd, true
	}
	return deadEnd, false
}

func (t arm64Tracer) control(w word) (end ending, stopped bool) {
	if distance, conditional, ok := w.jump(); ok {
		return deadEnd, !t.jump(t.pc-instructionBytes+uint64(distance), conditional)
	}
	switch {
	case w.isCall():
		t.registers[regLink] = unknown
		return calls, true
	case w.is(0xfffffbff, 0xd65f0bff), w.is(0xfeff03e0, 0xd61f0000|linkX<<5): // retaa, retab; br x30
		return returns, true
	case w.is(0xfffffc1f, 0xd65f0000): // ret
		t.registers[regLink] = t.read(w.rn())
		return returns, true
	case w.is(0xfeff0000, 0xd61f0000): // br
		return t.indirectJump(w.rn())
	case w.is(0xfff00000, 0xd5300000): // mrs
		t.write(w.rd(), unknown)
	case w.is(0xff000000, 0xd5000000), w.is(0xffe0001f, 0xd4000001): // hints and barriers; svc
	default: // brk, hlt, and dcps1, with which the JVM stops
		return deadEnd, true
	}
	return deadEnd, false
}

// before returns an instruction by its distance from the one that is being run, or 0.
func (t arm64Tracer) before(instructions uint64) word {
	code := t.window[:instructionBytes]
	if t.memory.Read(t.pc-(1+instructions)*instructionBytes, code) != nil {
		return 0
	}
	return word(binary.LittleEndian.Uint32(code))
}

// indirectJump tells the kinds of jump apart by the instructions before, which the trace may have begun after.
func (t arm64Tracer) indirectJump(through uint32) (end ending, stopped bool) {
	switch last := t.before(1); {
	case last.rd() != through:
	case last.is(0xfec00000, 0xf8400000): // ldr
		return jumpsByTable, true
	case last.is(0x1c000000, 0x10000000): // the last part of a constant, which is how the JVM jumps far
		return jumpsOut, true
	case last.is(0xbf000000, 0x8b000000): // add, sub: a switch or an unrolled loop, whose cases follow
		return deadEnd, false
	}
	if t.linkIsSpent() {
		t.registers[regLink] = unknown
	}
	return jumpsByValue, true
}

// linkIsSpent reports whether the last to write the link register was a call just before.
func (t arm64Tracer) linkIsSpent() bool {
	const searched = 16
	for distance := range uint64(searched) {
		switch w := t.before(1 + distance); {
		case w.isCall():
			return true
		case w.rd() == linkX, w.is(0xfe400000, 0xa8400000) && w.field(10, 5) == linkX: // the second is ldp
			return false
		}
	}
	return false
}

func (t arm64Tracer) withImmediate(w word) {
	wide, result := w.bit(31), unknown
	switch {
	case w.is(0x9f000000, 0x10000000): // adr
		result = value{base: regPC}.plus(int64(t.pc-instructionBytes-t.start) + w.signed(5, 19)<<2 + int64(w.field(29, 2)))
	case w.is(0x3f800000, 0x11000000): // add, sub
		if wide {
			result = t.readOrSP(w.rn()).plus(w.sign() * int64(w.field(10, 12)) << (12 * w.field(22, 1)))
		}
		t.writeOrSP(w.rd(), result)
		return
	case w.is(0x1f800000, 0x12000000) && w.field(29, 2) != 3: // and, orr, eor
		const alignment = 0x927cec00 // and with -16
		source := t.read(w.rn())
		// Code that aligns sp either restores it later, or knew it to be aligned.
		if w.is(0xfffffc1f, alignment|stackX) && source.offsets[source.loads]%16 == 0 {
			result = source
		} else if w.field(29, 2) == 1 && w.rn() == stackX && wide { // mov of a bit pattern
			result = w.bitPattern()
		}
		t.writeOrSP(w.rd(), result)
		return
	case w.is(0xffe00000, 0xd2800000): // movz
		result = value{base: constant}.plus(int64(w.field(5, 16)))
	case w.is(0xffe00000, 0x92800000): // movn
		result = value{base: constant}.plus(^int64(w.field(5, 16)))
	}
	t.write(w.rd(), result)
}

func (t arm64Tracer) withRegister(w word) {
	switch {
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		t.write(w.rd(), t.read(w.rm()))
	case w.is(0x3fe00000, 0x0b200000): // add and sub of an extended register, which are those that can name sp
		result := unknown
		if w.bit(31) && w.field(10, 5) == 0b11000 { // all 64 bits, not shifted
			result = t.plusRegister(t.readOrSP(w.rn()), w.sign(), w.rm())
		}
		t.writeOrSP(w.rd(), result)
	case w.is(0x1fe00000, 0x1a400000): // ccmp, ccmn
	case w.is(0xffff0000, 0xdac10000): // these sign a pointer, or take its signature off
	default:
		t.write(w.rd(), unknown)
	}
}

func (t arm64Tracer) plusRegister(v value, sign int64, number uint32) value {
	// The trace may have begun after the move of a constant, which only the saving of vectors can lie between.
	distance := uint64(1)
	for distance < 12 && (t.before(distance).movesVectors() || t.before(distance).is(0xff8003ff, 0xd10003ff)) { // sub sp, sp
		distance++
	}
	if last := t.before(distance); last.rd() == number && last.movesConstant() {
		t.withImmediate(last)
	}
	if amount := t.read(number); amount.base == constant {
		return v.plus(sign * int64(amount.offsets[0]))
	}
	return unknown
}

// transfer runs a load or a store.
func (t arm64Tracer) transfer(w word) {
	const postIndexed, preIndexed = 1, 3
	vector, loads := w.bit(26), w.bit(22)
	base := t.readOrSP(w.rn())
	// move transfers registers that are next to each other in memory.
	move := func(whole bool, offset int64, indexing uint32, numbers ...uint32) {
		address := base.plus(offset)
		if indexing == postIndexed || indexing == preIndexed {
			t.writeOrSP(w.rn(), address)
		}
		if indexing == postIndexed {
			address = base
		}
		for i, number := range numbers {
			switch at := address.plus(int64(i) * wordBytes); {
			case vector:
			case loads && whole:
				t.write(number, t.load(at))
			case loads:
				t.write(number, unknown)
			case whole:
				t.save(at, t.read(number))
			}
		}
	}
	size := w.field(30, 2)
	switch {
	case w.is(0x3a000000, 0x28000000): // ldp, stp
		scale := 2 + size>>1
		if vector {
			scale = 2 + size
		}
		move(size == 2, w.signed(15, 7)<<scale, w.field(23, 2), w.rd(), w.field(10, 5))
	case w.is(0xffc00000, 0xf9800000), w.is(0xffc00000, 0xf8800000): // prefetches
	case w.is(0x3b000000, 0x39000000): // ldr and str, with a scaled offset
		loads = w.field(22, 2) != 0
		move(size == 3, int64(w.field(10, 12))<<size, 0, w.rd())
	case w.is(0x3b200000, 0x38000000): // likewise, with an offset in bytes
		loads = w.field(22, 2) != 0
		move(size == 3, w.signed(12, 9), w.field(10, 2), w.rd())
	case w.movesVectors():
		if w.rm() != stackX {
			t.writeOrSP(w.rn(), t.plusRegister(base, 1, w.rm()))
		} else {
			vectors := [16]int64{0: 4, 2: 4, 4: 3, 6: 3, 7: 1, 8: 2, 10: 2}[w.field(12, 4)]
			t.writeOrSP(w.rn(), base.plus(vectors*wordBytes<<w.field(30, 1)))
		}
	case !vector && (loads || w.is(0x3b000000, 0x18000000)):
		t.write(w.rd(), unknown)
	}
}

// read and write take the last register for zero, and readOrSP and writeOrSP for sp.
func (t arm64Tracer) read(number uint32) value {
	if number == stackX {
		return unknown
	}
	return t.readOrSP(number)
}

func (t arm64Tracer) readOrSP(number uint32) value {
	if r := arm64Registers[number]; r != opaque {
		return t.registers[r]
	}
	return unknown
}

func (t arm64Tracer) write(number uint32, content value) {
	if number != stackX {
		t.writeOrSP(number, content)
	}
}

func (t arm64Tracer) writeOrSP(number uint32, content value) {
	if r := arm64Registers[number]; r != opaque {
		t.set(r, content)
	}
}
