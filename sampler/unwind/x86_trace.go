package unwind

// x86Tracer runs x86-64 instructions.
type x86Tracer struct{ *tracer }

func (x86) execute(generic *tracer) (end ending, stopped bool) {
	t := x86Tracer{generic}
	decoded, ok := decode(t.fetch(maxInstructionBytes))
	if !ok {
		return deadEnd, true
	}
	in := &decoded
	t.pc += uint64(in.length)
	switch {
	case in.isCall():
		t.registers[rax] = unknown
		return calls, true
	case in.isBranch(), in.isJump():
		return deadEnd, !t.jump(t.pc+uint64(in.immediate), in.isBranch())
	case in.isIndirectJump() && in.memory:
		return jumpsByTable, true
	case in.isIndirectJump():
		t.target = t.registers[in.rm]
		return jumpsByValue, true
	case in.opcode == 0xc3:
		return returns, true
	case in.opcode == 0xc9:
		t.registers[rsp] = t.registers[rbp]
		t.registers[rbp] = t.pop()
		return leavesFrame, true
	case in.halts():
		return deadEnd, true
	}
	t.move(in)
	loadsSP := in.opcode == 0x8b && in.reg == rbp && in.rm == rsp
	storesSP := in.opcode == 0x89 && in.reg == rsp && in.rm == rbp
	return buildsFrame, (loadsSP || storesSP) && in.wide && !in.memory
}

func (t x86Tracer) move(in *instruction) {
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

func (t x86Tracer) arithmetic(in *instruction) {
	const (
		add = 0
		and = 4
		sub = 5
		cmp = 7
	)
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

func (t x86Tracer) address(in *instruction) value {
	if !in.simple {
		return unknown
	}
	return t.registers[in.rm].plus(in.displacement)
}

func (t x86Tracer) operand(in *instruction) value {
	if in.memory {
		return t.load(t.address(in))
	}
	return t.registers[in.rm]
}

func (t x86Tracer) setOperand(in *instruction, content value) {
	if in.memory {
		t.save(t.address(in), content)
	} else {
		t.set(in.rm, content)
	}
}

func (t x86Tracer) push(content value) {
	t.registers[rsp] = t.registers[rsp].plus(-wordBytes)
	t.save(t.registers[rsp], content)
}

func (t x86Tracer) pop() value {
	content := t.load(t.registers[rsp])
	t.registers[rsp] = t.registers[rsp].plus(wordBytes)
	return content
}
