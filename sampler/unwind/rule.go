package unwind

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
		result = stack.word(result)
		if result == 0 {
			return 0
		}
		result += uint64(v.offsets[i+1])
	}
	return result
}

// rule finds the caller's pc, sp and frame pointer.
type rule struct{ pc, sp, fp value }

// sizedRule is for a frame of a fixed size, whose two highest words are the return address and the saved frame pointer.
func sizedRule(frameBytes uint64) rule {
	sp := value{base: regSP}.plus(int64(frameBytes))
	return rule{pc: sp.plus(-8).loaded(), sp: sp, fp: sp.plus(-16).loaded()}
}

// linkedRule is for a frame whose frame pointer leads to those two words.
var linkedRule = rule{
	pc: value{base: regFP}.plus(8).loaded(), sp: value{base: regFP}.plus(16), fp: value{base: regFP}.loaded(),
}
