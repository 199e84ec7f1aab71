package unwind

import "encoding/binary"

const maxInstructionBytes = 15

// instruction is as much of an x86-64 instruction as the tracer needs. A full disassembler would cost many
// times as much for each new pc, and must know every vector instruction by name to give its length.
type instruction struct {
	length int
	// opcode is the byte itself, twoByte plus the second byte, or vector for all that cannot touch the stack.
	opcode uint16
	wide   bool     // 64-bit operands
	reg    register // ModRM's reg field, or the register in the opcode
	rm     register // ModRM's other operand, or the base of its address
	memory bool     // that operand is in memory
	// simple is true if its address is just base plus displacement.
	simple       bool
	displacement int64
	immediate    int64
}

const (
	twoByte = 0x100
	vector  = 0x200
)

// What follows each opcode:
//
//	.  nothing        m  ModRM            b  imm8          B  ModRM, imm8    g  ModRM, and an immediate for TEST
//	w  imm16          z  imm16 or 32      Z  ModRM, z      v  z, or imm64    r  rel32
//	o  8-byte address e  imm16 and imm8   p  is a prefix   x  is not valid
const (
	oneByteOperands = "mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"xxxxxxxxxxxxxxxx" + "................" + "xxxmppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "oooo....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.xxBZe.w..bx." + "mmmmxxx.mmmmmmmm" + "bbbbbbbbrrxb...." + "p.pp..gg......mm"
	twoByteOperands = "mmmmx.....x.xm.x" + "mmmmmmmmmmmmmmmm" + "xxxxxxxxmmmmmmmm" + "......x.xxxxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" +
		"rrrrrrrrrrrrrrrr" + "mmmmmmmmmmmmmmmm" + "...mBmxx...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// The bits of a REX prefix.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

type decoder struct {
	// The padding lets every step read on without a check of its own.
	code  [2*maxInstructionBytes + 8]byte
	at    int
	rex   byte
	short bool // 16-bit operands
	instruction
}

func decode(code []byte) (instruction, bool) {
	var d decoder
	available := copy(d.code[:maxInstructionBytes], code)
	for d.at < maxInstructionBytes && oneByteOperands[d.code[d.at]] == 'p' {
		d.short = d.next() == 0x66 || d.short
	}
	if d.code[d.at]&0xf0 == 0x40 {
		d.rex = d.next()
	}
	d.wide = d.rex&rexW != 0
	valid := d.operands(d.readOpcode())
	d.length = d.at
	return d.instruction, valid && d.at <= available
}

func (d *decoder) next() byte {
	d.at++
	return d.code[d.at-1]
}

func (d *decoder) signed(size int) int64 {
	raw := binary.LittleEndian.Uint64(d.code[d.at:])
	d.at += size
	return int64(raw<<(64-8*size)) >> (64 - 8*size)
}

// readOpcode returns the letter of the opcode's operands.
func (d *decoder) readOpcode() byte {
	first := d.next()
	d.opcode = vector
	switch first {
	case 0xc5: // VEX, short form
		d.at++
		return d.mapped(1)
	case 0xc4: // VEX
		table := d.next() & 0x1f
		d.at++
		return d.mapped(table)
	case 0x62: // EVEX
		table := d.next() & 7
		d.at += 2
		return d.mapped(table)
	case 0x0f:
		switch second := d.next(); second {
		case 0x38:
			return d.mapped(2)
		case 0x3a:
			return d.mapped(3)
		default:
			d.opcode = twoByte + uint16(second)
			return twoByteOperands[second]
		}
	}
	d.opcode, d.reg = uint16(first), d.extend(first, rexB)
	return oneByteOperands[first]
}

// mapped reads an opcode of one of the numbered tables.
func (d *decoder) mapped(table byte) byte {
	switch opcode := d.next(); table {
	case 1:
		return twoByteOperands[opcode]
	case 3:
		return 'B'
	default:
		return 'm'
	}
}

func (d *decoder) extend(low, rexBit byte) register {
	if d.rex&rexBit != 0 {
		return register(low&7) + 8
	}
	return register(low & 7)
}

func (d *decoder) operands(letter byte) bool {
	full := 4
	if d.short && !d.wide {
		full = 2
	}
	if letter == 'm' || letter == 'B' || letter == 'Z' || letter == 'g' {
		d.modRM()
	}
	size := 0
	switch letter {
	case 'x', 'p':
		return false
	case 'b', 'B':
		size = 1
	case 'w':
		size = 2
	case 'e':
		size = 3
	case 'r':
		size = 4
	case 'o':
		size = 8
	case 'z', 'Z', 'v':
		size = full
		if letter == 'v' && d.wide {
			size = 8
		}
	case 'g':
		if d.extension() < 2 {
			size = [2]int{1, full}[d.opcode&1]
		}
	}
	if size > 0 {
		d.immediate = d.signed(size)
	}
	return true
}

func (d *decoder) modRM() {
	const withSIB, noBase, noIndex = 4, 5, rsp
	modRM := d.next()
	mode, base := modRM>>6, modRM&7
	d.reg, d.memory, d.simple = d.extend(modRM>>3, rexR), mode != 3, true
	if d.memory && base == withSIB {
		sib := d.next()
		base, d.simple = sib&7, d.extend(sib>>3, rexX) == noIndex
	}
	d.rm = d.extend(base, rexB)
	switch {
	case mode == 0 && base == noBase:
		d.displacement, d.simple = d.signed(4), false
	case mode == 1:
		d.displacement = d.signed(1)
	case mode == 2:
		d.displacement = d.signed(4)
	}
}

// extension is ModRM's reg field where that is part of the opcode.
func (in *instruction) extension() register { return in.reg & 7 }

func (in *instruction) isCall() bool {
	return in.opcode == 0xe8 || in.opcode == 0xff && in.extension() == 2
}

func (in *instruction) isBranch() bool {
	return in.opcode&^15 == 0x70 || in.opcode&^15 == twoByte+0x80 || in.opcode&^3 == 0xe0
}

func (in *instruction) isJump() bool { return in.opcode == 0xe9 || in.opcode == 0xeb }

func (in *instruction) isIndirectJump() bool { return in.opcode == 0xff && in.extension() == 4 }

// halts covers int3, hlt and ud2.
func (in *instruction) halts() bool {
	return in.opcode == 0xcc || in.opcode == 0xf4 || in.opcode == twoByte+0x0b
}
