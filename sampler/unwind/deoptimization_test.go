package unwind_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
)

// A real sample is moved to each instruction of its method's handler, where the timer lands too seldom to wait for.
func TestDeoptimizationHandlerShowsItsMethodOnce(t *testing.T) {
	eachJDK(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		for tier, flag := range map[string]string{"c1": "-XX:TieredStopAtLevel=1", "c2": "-XX:-TieredCompilation"} {
			jvm, _ := startFrames(t, jdk, flag)
			jvm.Ask("osr")
			r := newRig(t, jvm)
			var looping unwind.Input
			r.onSample = func(s stack, sample *sampler.Sample) {
				if strings.HasSuffix(s.String(), "Frames.osr/"+tier) {
					looping = clone(&sample.Input)
				}
			}
			r.collect(until(200, `Frames\.osr/`+tier+`$`))
			want := javaNames(r.stack(&looping))
			for i, in := range r.throughHandler(&looping) {
				if got := r.stack(&in); got.gap != "" || !slices.Equal(javaNames(got), want) {
					t.Errorf("%s, instruction %d: got %v, want %v", tier, i, got, want)
				}
			}
			jvm.Kill()
		}
	})
}

func javaNames(s stack) (names []string) {
	for _, c := range s.calls {
		if c.Origin == profile.Java {
			names = append(names, c.Name)
		}
	}
	return names
}

// throughHandler deoptimizes a sample's whole innermost frame, and returns it as it is at each instruction of the handler.
func (r *rig) throughHandler(whole *unwind.Input) []unwind.Input {
	code, err := r.vm.Code()
	must(r.t, err)
	address, err := code.Find(whole.Registers[pcRegister])
	must(r.t, err)
	blob, err := code.Blob(address)
	must(r.t, err)
	handler, sp := blob.Compiled.DeoptHandlers[0], whole.Registers[spRegister]
	frame := slices.Clone(whole.Stack.Data[sp-whole.Stack.Start:])
	binary.LittleEndian.PutUint64(frame[blob.Compiled.OriginalPC:], firstSafepoint(code, blob))
	at := func(offset, scratch, pushed uint64) unwind.Input {
		in := *whole
		in.Registers[pcRegister], in.Registers[scratchRegister] = handler+offset, scratch
		in.Stack = unwind.Bytes{Start: sp, Data: frame}
		if pushed != 0 {
			in.Registers[spRegister] = sp - 8
			in.Stack = unwind.Bytes{Start: sp - 8, Data: append(binary.LittleEndian.AppendUint64(nil, pushed), frame...)}
		}
		return in
	}
	var opcode [2]byte
	must(r.t, r.process.Read(handler, opcode[:]))
	if opcode[0] == 0xe8 { // call the next instruction; sub [rsp], 5; jmp
		return []unwind.Input{at(0, 0, 0), at(5, 0, handler+5), at(10, 0, handler)}
	}
	if opcode == [2]byte{0xeb, 0xf9} { // jump back to a call, which returns to this jump
		back := at(0, 0, 0)
		back.Registers[pcRegister] -= 5
		return []unwind.Input{at(0, 0, 0), back}
	}
	load, known := map[[2]byte]uint64{{0x49, 0xba}: 10, {0x4c, 0x8d}: 7}[opcode] // mov or lea to r10; push r10; jmp
	if !known {
		r.t.Fatalf("a handler begins with % x", opcode)
	}
	return []unwind.Input{at(0, 0, 0), at(load, handler, 0), at(load+2, handler, handler)}
}

func firstSafepoint(code *hotspot.Code, blob *hotspot.Blob) uint64 {
	for pc := blob.Start; pc < blob.End; pc++ {
		if scopes, _ := code.Scopes(blob.Compiled, pc); len(scopes) == 1 && code.HasRecord(blob.Compiled, pc) {
			return pc
		}
	}
	return 0
}
