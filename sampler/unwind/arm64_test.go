package unwind

import (
	"encoding/binary"
	"slices"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/symbols"
)

// line is an instruction, with the first rule for a sample that is about to run it.
type line struct {
	code word
	want rule
}

func arm64TracerOf(code ...word) (*tracer, hotspot.Range) {
	data, _ := binary.Append(nil, binary.LittleEndian, code)
	return &tracer{cpu: newArm64(19), memory: &flatMemory{Start: codeStart, Data: data}}, hotspot.Range{Start: codeStart, End: codeStart + uint64(len(data))}
}

func checkLines(t *testing.T, lines []line, rulesAt func(t *tracer, pc uint64, code hotspot.Range) []rule) {
	t.Helper()
	var words []word
	for _, l := range lines {
		words = append(words, l.code)
	}
	tracer, code := arm64TracerOf(words...)
	for i, l := range lines {
		rules := slices.DeleteFunc(rulesAt(tracer, code.Start+instructionBytes*uint64(i), code), func(r rule) bool { return !r.pc.known() })
		if got := append(rules, rule{})[0]; got != l.want {
			t.Errorf("at instruction %d, %08x: got %v, want %v", i, l.code, got, l.want)
		}
	}
}

func x(number int) value { return value{base: arm64Registers[number]} }

// inLink is the rule while the return address is in the link register.
func inLink(callerSP value) rule { return rule{pc: x(linkX), sp: callerSP, fp: x(frameX)} }

// inRecord is the rule while it is in a frame record.
func inRecord(record, callerSP value) rule {
	return rule{pc: record.plus(8).loaded(), sp: callerSP, fp: record.loaded()}
}

func TestArm64CompiledFrameAtEachInstruction(t *testing.T) {
	checkLines(t, []line{
		{0xd503231f, inLink(fromSP(0))},  // paciaz
		{0xd14053e9, inLink(fromSP(0))},  // sub x9, sp, #20, lsl #12
		{0xf900013f, inLink(fromSP(0))},  // str xzr, [x9]
		{0xd100c3ff, inLink(fromSP(0))},  // sub sp, sp, #48
		{0xa9027bfd, inLink(fromSP(48))}, // stp x29, x30, [sp, #32]
		{0xa9bf33e8, sizedRule(48)},      // stp x8, x12, [sp, #-16]!
		{0xd63f0100, sizedRule(64)},      // blr x8
		{0xa8c133e8, sizedRule(64)},      // ldp x8, x12, [sp], #16
		{0xa9427bfd, sizedRule(48)},      // ldp x29, x30, [sp, #32]
		{0x9100c3ff, inLink(fromSP(48))}, // add sp, sp, #48
		{0xd503239f, inLink(fromSP(0))},  // autiaz
		{0xeb2863ff, inLink(fromSP(0))},  // cmp sp, x8
		{0x54000048, inLink(fromSP(0))},  // b.hi 8
		{0xd65f03c0, inLink(fromSP(0))},  // ret
		{0x14000400, inLink(fromSP(0))},  // b 4096
	}, func(t *tracer, pc uint64, code hotspot.Range) []rule {
		return t.compiledRules(pc, &hotspot.Blob{Range: code, FrameBytes: 48}, func(uint64) bool { return false })
	})
}

func TestArm64FrameTooLargeForAnImmediate(t *testing.T) {
	const frameBytes = 5000 + 16
	checkLines(t, []line{
		{0xa9bf7bfd, inLink(fromSP(0))},     // stp x29, x30, [sp, #-16]!
		{0xd2827108, sizedRule(16)},         // mov x8, #5000
		{0xcb2863ff, sizedRule(16)},         // sub sp, sp, x8
		{0x94000400, sizedRule(frameBytes)}, // bl 4096
		{0xd2827108, sizedRule(frameBytes)}, // mov x8, #5000
		{0x8b2863ff, sizedRule(frameBytes)}, // add sp, sp, x8
		{0xa8c17bfd, sizedRule(16)},         // ldp x29, x30, [sp], #16
		{0xd65f03c0, inLink(fromSP(0))},     // ret
	}, func(t *tracer, pc uint64, code hotspot.Range) []rule {
		return t.compiledRules(pc, &hotspot.Blob{Range: code, FrameBytes: frameBytes}, func(uint64) bool { return true })
	})
}

func TestArm64InterpretedFrameAtEachInstruction(t *testing.T) {
	var inFrame rule
	checkLines(t, []line{
		{0xcb030e88, inLink(x(19))},               // sub x8, x20, x3, lsl #3
		{0x927ced1f, inLink(x(19))},               // and sp, x8, #-16
		{0xa9ba5bf4, inLink(x(19))},               // stp x20, x22, [sp, #-96]!
		{0xa9057bfd, inLink(x(19))},               // stp x29, x30, [sp, #80]
		{0x910143fd, inRecord(fromSP(80), x(19))}, // add x29, sp, #80
		{0xa9044fff, inRecord(fromSP(80), x(19))}, // stp xzr, x19, [sp, #64]
		{0xf8695aa9, inFrame},                     // ldr x9, [x21, w9, uxtw #3]
		{0xd61f0120, inFrame},                     // br x9
		{0x1000001e, inFrame},                     // adr x30, 0
		{0xd61f0100, inLink(fromSP(0))},           // br x8
		{0xf85f83b4, inFrame},                     // ldur x20, [x29, #-8]
		{0x910003bf, inFrame},                     // mov sp, x29
		{0xa8c17bfd, inRecord(fromSP(0), x(20))},  // ldp x29, x30, [sp], #16
		{0x927cee9f, inLink(x(20))},               // and sp, x20, #-16
		{0xd65f03c0, inLink(fromSP(0))},           // ret
	}, func(t *tracer, pc uint64, code hotspot.Range) []rule {
		rules, _ := t.interpreterRules(pc, code)
		return rules
	})
}

func TestArm64StubThatJumpsIntoItsLoop(t *testing.T) {
	checkLines(t, []line{
		{0xa9bf7bfd, inLink(fromSP(0))}, // stp x29, x30, [sp, #-16]!
		{0x910003fd, sizedRule(16)},     // mov x29, sp
		{0x10000069, linkedRule},        // adr x9, 12
		{0xcb080529, linkedRule},        // sub x9, x9, x8, lsl #1
		{0xd61f0120, linkedRule},        // br x9
		{0x910003bf, linkedRule},        // mov sp, x29
		{0xa8c17bfd, sizedRule(16)},     // ldp x29, x30, [sp], #16
		{0xd65f03c0, inLink(fromSP(0))}, // ret
	}, (*tracer).stubRules)
}

func TestArm64StubThatSavesVectors(t *testing.T) {
	checkLines(t, []line{
		{0xb27bebe8, sizedRule(16)},     // orr x8, xzr, #0xffffffffffffffe0
		{0xd10083ff, sizedRule(16)},     // sub sp, sp, #32
		{0x0c882fe8, sizedRule(48)},     // st1 {v8.1d, v9.1d, v10.1d, v11.1d}, [sp], x8
		{0x0c882fe4, sizedRule(80)},     // st1 {v4.1d, v5.1d, v6.1d, v7.1d}, [sp], x8
		{0x4cdf2fe0, sizedRule(112)},    // ld1 {v0.2d, v1.2d, v2.2d, v3.2d}, [sp], #64
		{0x0cdf2fe4, sizedRule(48)},     // ld1 {v4.1d, v5.1d, v6.1d, v7.1d}, [sp], #32
		{0xa8c17bfd, sizedRule(16)},     // ldp x29, x30, [sp], #16
		{0xd65f03c0, inLink(fromSP(0))}, // ret
	}, (*tracer).stubRules)
}

// After the call, the link register leads back into the stub itself.
func TestArm64StubThatPassesAnExceptionOn(t *testing.T) {
	checkLines(t, []line{
		{0xa9bf7bfd, inLink(fromSP(0))},                            // stp x29, x30, [sp, #-16]!
		{0xd63f0100, sizedRule(16)},                                // blr x8
		{0xa8c10ffd, sizedRule(16)},                                // ldp x29, x3, [sp], #16
		{0xdac133e3, rule{pc: x(3), sp: fromSP(0), fp: x(frameX)}}, // autiza x3
		{0xf901eb9f, rule{pc: x(3), sp: fromSP(0), fp: x(frameX)}}, // str xzr, [x28, #976]
		{0xd61f0100, rule{pc: x(3), sp: fromSP(0), fp: x(frameX)}}, // br x8
	}, (*tracer).stubRules)
}

func TestArm64RegistersAreWhereTheBPFProgramPutsThem(t *testing.T) {
	copied := []uint8{3, 4, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, frameX, linkX, stackX, programX}
	for r, number := range arm64Sampled {
		if got := copied[arm64Conventions.inBPF[r]]; got != number {
			t.Errorf("x%d is taken from x%d", number, got)
		}
	}
}

type mapped struct {
	symbols.Process
	end uint64
}

func (m mapped) NamedMappings() ([]proc.Mapping, error) { return []proc.Mapping{{End: m.end}}, nil }

func TestArm64SignaturesTakeWhatTheAddressSpaceLeaves(t *testing.T) {
	for stackEnd, bits := range map[uint64]int{0x7fc1234000: 39, 0x3ffc1230000: 42, 0xffffc1234000: 48, 1 << 48: 48} {
		if got := newArm64(19).addressMask(mapped{end: stackEnd}); got != 1<<bits-1 {
			t.Errorf("with a stack up to %x, the mask is %x", stackEnd, got)
		}
	}
}
