package unwind

const instructionBytes = 4

// word is an arm64 instruction.
type word uint32

func (w word) is(mask, pattern word) bool { return w&mask == pattern }

func (w word) field(low, width int) uint32 { return uint32(w) >> low & (1<<width - 1) }

func (w word) signed(low, width int) int64 { return int64(w) << (64 - low - width) >> (64 - width) }

func (w word) bit(n int) bool { return w>>n&1 != 0 }

// The numbers of the registers that most instructions name.
func (w word) rd() uint32 { return w.field(0, 5) }
func (w word) rn() uint32 { return w.field(5, 5) }
func (w word) rm() uint32 { return w.field(16, 5) }

// isCall covers bl, blr, and the forms of blr that check a signature.
func (w word) isCall() bool { return w.is(0xfc000000, 0x94000000) || w.is(0xfeff0000, 0xd63f0000) }

// jump says how far a direct jump or branch leads, in bytes, and whether it is conditional.
func (w word) jump() (distance int64, conditional, ok bool) {
	switch {
	case w.is(0xfc000000, 0x14000000): // b
		return instructionBytes * w.signed(0, 26), false, true
	case w.is(0xff000000, 0x54000000): // b.cond; the last two conditions always hold
		return instructionBytes * w.signed(5, 19), w.field(1, 3) != 7, true
	case w.is(0x7e000000, 0x34000000): // cbz, cbnz
		return instructionBytes * w.signed(5, 19), true, true
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		return instructionBytes * w.signed(5, 14), true, true
	}
	return 0, false, false
}

// movesConstant covers movz, movn, and orr with the zero register.
func (w word) movesConstant() bool {
	return w.is(0xbf800000, 0x92800000) || w.is(0xff8003e0, 0xb20003e0)
}

// movesVectors covers the forms of ld1 and st1 that then move their base.
func (w word) movesVectors() bool { return w.is(0xbfa00000, 0x0c800000) }

// sign is 1 for an addition, and -1 for a subtraction.
func (w word) sign() int64 { return 1 - 2*int64(w.field(30, 1)) }

// bitPattern is a logical instruction's immediate, if that is one run of ones and a small number.
func (w word) bitPattern() value {
	ones, rotation := uint64(1)<<(w.field(10, 6)+1)-1, w.field(16, 6)
	number := int64(ones>>rotation | ones<<(64-rotation))
	if !w.bit(22) || number != int64(int32(number)) {
		return unknown
	}
	return value{base: constant}.plus(number)
}
