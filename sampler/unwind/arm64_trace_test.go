package unwind

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"jtop/internal/jvm/hotspot"
)

// The instructions that the tracer must follow exactly, as a disassembler prints them.
var (
	sumText      = regexp.MustCompile(`^(add|sub) (sp|x\d+), (sp|x\d+), #(\w+)(, lsl #12)?$`)
	moveText     = regexp.MustCompile(`^mov (sp|x\d+), (sp|x\d+)$`)
	transferText = regexp.MustCompile(`^(ld|st)(?:u?r|p) (\w+)(?:, (\w+))?, \[(sp|x\d+)(?:,#(-?\d+))?\](?:(!)|,#(-?\d+))?$`)
)

func numberOf(name string) uint32 {
	if name == "sp" {
		return stackX
	}
	number, err := strconv.Atoi(name[1:])
	if err != nil || name[0] != 'x' {
		return 0 // like any other register that is not sampled
	}
	return uint32(number)
}

func immediate(text string) int64 {
	number, _ := strconv.ParseInt(text, 0, 64)
	return number
}

// expected returns what an instruction leaves in registers and in memory, by its text.
func expected(text string, before func(string) value) (registers map[string]value, memory map[value]value) {
	if m := moveText.FindStringSubmatch(text); m != nil {
		return map[string]value{m[1]: before(m[2])}, nil
	}
	if m := sumText.FindStringSubmatch(text); m != nil {
		amount := immediate(m[4]) * map[string]int64{"add": 1, "sub": -1}[m[1]]
		if m[5] != "" {
			amount <<= 12
		}
		return map[string]value{m[2]: before(m[3]).plus(amount)}, nil
	}
	m := transferText.FindStringSubmatch(text)
	// The architecture leaves some uses of one register twice undefined.
	twice := func(a, b int) bool { return strings.TrimLeft(m[a], "xw") == strings.TrimLeft(m[b], "xw") }
	if m == nil || twice(2, 3) || twice(2, 4) || twice(3, 4) {
		return nil, nil
	}
	address := before(m[4]).plus(immediate(m[5]))
	registers, memory = map[string]value{m[4]: before(m[4]).plus(immediate(m[7]))}, map[value]value{}
	if m[6] != "" {
		registers[m[4]] = address
	}
	for i, name := range m[2:4] {
		if at := address.plus(8 * int64(i)); name != "" && name[0] == 'x' && m[1] == "ld" {
			registers[name] = at.loaded()
		} else if name != "" && name[0] == 'x' {
			memory[at] = before(name)
		}
	}
	return registers, memory
}

func TestArm64InstructionsAgreeWithADisassembler(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(5, 6)), map[string]int{}
	tracer, code := arm64TracerOf(0)
	data, run := tracer.memory.(*flatMemory).Data, arm64Tracer{tracer}
	before := func(name string) value { return x(int(numberOf(name))) }
	same := func(got, want value) bool { return got == want || !got.known() && !want.known() }
	for range 150_000 {
		w := random.Uint32()
		if random.IntN(50) == 0 {
			w = 0xd61f0000 | w&0x006003e0 // the jumps through a register are too few to be hit by chance
		}
		binary.LittleEndian.PutUint32(data, w)
		in, err := arm64asm.Decode(data)
		if err != nil {
			continue
		}
		text := arm64asm.GNUSyntax(in)
		tracer.begin(code.Start, code, 1)
		end, stopped := tracer.cpu.execute(tracer)
		fail := func(what ...any) { t.Fatalf("%08x, %s: %s", w, text, fmt.Sprintln(what...)) }

		if isCall := in.Op == arm64asm.BL || in.Op == arm64asm.BLR; isCall != (stopped && end == calls) {
			fail("ends in", end, stopped)
		}
		switch in.Op {
		case arm64asm.B, arm64asm.CBZ, arm64asm.CBNZ, arm64asm.TBZ, arm64asm.TBNZ:
			target := tracer.pc
			if len(tracer.pending) > 0 {
				target = tracer.pending[0].pc
			}
			for _, argument := range in.Args {
				if distance, ok := argument.(arm64asm.PCRel); ok && target != code.Start+uint64(distance) {
					fail("goes to", target)
				}
			}
			compared["jumps"]++
		}
		registers, memory := expected(text, before)
		for name, want := range registers {
			if got := run.readOrSP(numberOf(name)); before(name).known() && !same(got, want) {
				fail(name, "is", got, "and not", want)
			}
			compared["registers"]++
		}
		for address, want := range memory {
			if got := tracer.load(address); address.known() && !same(got, want) {
				fail(address, "holds", got, "and not", want)
			}
			compared["stores"]++
		}
	}
	if min(compared["jumps"], compared["registers"], compared["stores"]) < 500 {
		t.Errorf("compared only %v", compared)
	}
}

func FuzzArm64Tracer(f *testing.F) {
	for _, seed := range [][]word{{0xa9bf7bfd, 0x910003fd, 0x910003bf, 0xa8c17bfd, 0xd65f03c0}, {0x14000000}, {0xa9044fff}, {0x927ced1f, 0xa9044fff}, {0xd61f0100}} {
		data, _ := binary.Append(nil, binary.LittleEndian, seed)
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		memory := &flatMemory{Start: codeStart, Data: data}
		tracer, code := &tracer{cpu: newArm64(19), memory: memory}, hotspot.Range{Start: codeStart, End: codeStart + uint64(len(data))}
		rules, _ := tracer.interpreterRules(code.Start, code)
		rules = append(rules, tracer.stubRules(code.Start, code)...)
		rules = append(rules, tracer.adapterRules(code.Start, code)...)
		rules = append(rules, tracer.compiledRules(code.Start, &hotspot.Blob{Range: code}, func(uint64) bool { return false })...)
		registers := Registers{regSP: codeStart, regFP: codeStart + 8, regLink: codeStart}
		for _, r := range rules {
			r.pc.evaluate(&registers, (*Bytes)(memory))
			r.sp.evaluate(&registers, (*Bytes)(memory))
		}
	})
}
