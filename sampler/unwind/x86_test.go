package unwind

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"os"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
)

// flatMemory is bytes at an address.
type flatMemory Bytes

func (m *flatMemory) Read(address uint64, into []byte) error {
	data, ok := (*Bytes)(m).slice(address, uint64(len(into)))
	if !ok {
		return proc.ErrUnreadable
	}
	copy(into, data)
	return nil
}

func (m *flatMemory) ReadMany(spans []proc.Span) {
	for i := range spans {
		spans[i].OK = m.Read(spans[i].Address, spans[i].Into) == nil
	}
}

const codeStart = 0x10000

func assemble(t testing.TB, listing string) (*flatMemory, hotspot.Range) {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(listing, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return &flatMemory{Start: codeStart, Data: code}, hotspot.Range{Start: codeStart, End: codeStart + uint64(len(code))}
}

func TestLengthsAgreeWithADisassembler(t *testing.T) {
	self, _ := os.Executable()
	file, err := elf.Open(self)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text := file.Section(".text")
	code, _ := text.Data()
	compared := 0
	// Functions begin at multiples of 32 after padding, which keeps the walk on instruction boundaries.
	for start := 32; start < len(code) && compared < 200_000; start += 32 {
		for at := start; code[start-1] == 0xcc && code[start-2] == 0xcc && at < len(code); compared++ {
			want, err := x86asm.Decode(code[at:], 64)
			if first := code[at]; err != nil || want.Op == 0 || first == 0xcc || first == 0xc4 || first == 0xc5 || first == 0x62 {
				break
			}
			if got, ok := decode(code[at:]); !ok || got.length != want.Len {
				t.Fatalf("% x is %v, of %d bytes; got %d, %t", code[at:at+want.Len], want, want.Len, got.length, ok)
			}
			at += want.Len
		}
	}
	if compared < 100_000 {
		t.Errorf("compared only %d instructions", compared)
	}
}

func TestLengthsOfVectorInstructions(t *testing.T) {
	for name, listing := range map[string]string{
		"vzeroupper":               "c5 f8 77",
		"endbr64":                  "f3 0f 1e fa",
		"vmovsd xmm0,[rsp]":        "c5 fb 10 04 24",
		"vextractf128 [rsp+d],1":   "c4 e3 7d 19 84 24 40 02 00 00 01",
		"vmovdqu64 ymm18,[rdi]":    "62 e1 fe 28 6f 17",
		"vpshufd xmm0,xmm1,0x1b":   "c5 f9 70 c1 1b",
		"sha256rnds2 xmm1,xmm2":    "0f 38 cb ca",
		"pclmulqdq xmm0,xmm1,0x11": "66 0f 3a 44 c1 11",
	} {
		memory, _ := assemble(t, listing)
		if got, ok := decode(append(memory.Data, 0x90, 0x90)); !ok || got.length != len(memory.Data) {
			t.Errorf("%s: length %d, %t", name, got.length, ok)
		}
	}
}

func fromSP(offset int64) value { return value{base: rsp}.plus(offset) }

func TestCompiledFrameAtEachInstruction(t *testing.T) {
	const frameBytes = 48
	sameFP := value{base: rbp}
	method := []struct {
		listing  string
		callerSP int64
		fp       value
	}{
		{"89 84 24 00 c0 fe ff", 8, sameFP},         // stack bang
		{"55", 8, sameFP},                           // push rbp
		{"48 83 ec 20", 16, fromSP(0).loaded()},     // sub rsp, 32
		{"57", 48, fromSP(32).loaded()},             // push rdi
		{"e8 00 01 00 00", 56, fromSP(40).loaded()}, // call a stub
		{"5f", 56, fromSP(40).loaded()},             // pop rdi
		{"48 83 c4 20", 48, fromSP(32).loaded()},    // add rsp, 32
		{"5d", 16, fromSP(0).loaded()},              // pop rbp
		{"49 3b 67 28", 8, sameFP},                  // cmp rsp, [r15+40]
		{"77 01", 8, sameFP},                        // ja
		{"c3", 8, sameFP},                           // ret
		{"e9 00 10 00 00", 8, sameFP},               // jmp to the safepoint handler
	}
	var listing string
	for _, line := range method {
		listing += line.listing
	}
	memory, code := assemble(t, listing)
	tracer, pc := &tracer{cpu: x86{}, memory: memory}, code.Start
	for _, line := range method {
		got := tracer.compiledRules(pc, &hotspot.Blob{Range: code, FrameBytes: frameBytes}, func(uint64) bool { return false })[0]
		if want := (rule{pc: fromSP(line.callerSP - 8).loaded(), sp: fromSP(line.callerSP), fp: line.fp}); got != want {
			t.Errorf("at %s: got %v, want %v", line.listing, got, want)
		}
		pc += uint64(len(strings.Fields(line.listing)))
	}
}

func TestTraceDoesNotStopInsideAnEpilogue(t *testing.T) {
	for nops := compiledSteps - 4; nops <= compiledSteps; nops++ {
		memory, code := assemble(t, strings.Repeat("90", nops)+"48 83 c4 20 5d 90 90 c3")
		got := (&tracer{cpu: x86{}, memory: memory}).compiledRules(code.Start, &hotspot.Blob{Range: code, FrameBytes: 48}, nil)
		if got[0] != sizedRule(48) {
			t.Errorf("%d instructions before the epilogue: got %v", nops, got)
		}
	}
}

// JDK 8 has Math.pow inline, on the x87, whose operands pass through the stack.
func TestLoopThatBorrowsStack(t *testing.T) {
	const (
		giveBack  = "48 83 c4 08"
		borrow    = "48 83 ec 08"
		leaveLoop = "74 05"
		epilogue  = "48 83 c4 20 5d c3"
	)
	for nops := range 2 * compiledSteps {
		body := giveBack + strings.Repeat("90", nops) + borrow + leaveLoop
		memory, code := assemble(t, "90"+body+"e9 00 00 00 00"+giveBack+epilogue)
		toStart := len(strings.ReplaceAll(body, " ", ""))/2 + 5
		binary.LittleEndian.PutUint32(memory.Data[1+toStart-4:], uint32(-toStart))
		got := (&tracer{cpu: x86{}, memory: memory}).compiledRules(code.Start, &hotspot.Blob{Range: code, FrameBytes: 48}, nil)
		if got[0] != sizedRule(48+8) {
			t.Errorf("a loop of %d instructions: got %v", nops+4, got)
		}
	}
}

func TestStubThatRealignsItsStack(t *testing.T) {
	// and rsp, -64; sub rsp, rax; loop: dec rcx; jnz loop; leave; ret
	memory, code := assemble(t, "48 83 e4 c0 48 29 c4 48 ff c9 75 fb c9 c3")
	if got := (&tracer{cpu: x86{}, memory: memory}).stubRules(code.Start, code); len(got) != 1 || got[0] != linkedRule {
		t.Errorf("got %v", got)
	}
}

func FuzzTracer(f *testing.F) {
	for _, seed := range []string{"55 48 89 e5 c9 c3", "eb fe", "58 4c 8b ec 50 ff e1", "5c 5c 5c 5c c3", "66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 48 b8"} {
		memory, _ := assemble(f, seed)
		f.Add(memory.Data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		memory := &flatMemory{Start: codeStart, Data: data}
		tracer, code := &tracer{cpu: x86{}, memory: memory}, hotspot.Range{Start: codeStart, End: codeStart + uint64(len(data))}
		rules, _ := tracer.interpreterRules(code.Start, code)
		rules = append(rules, tracer.stubRules(code.Start, code)...)
		rules = append(rules, tracer.adapterRules(code.Start, code)...)
		rules = append(rules, tracer.compiledRules(code.Start, &hotspot.Blob{Range: code}, func(uint64) bool { return false })...)
		registers := Registers{rsp: codeStart, rbp: codeStart + 8}
		for _, r := range rules {
			r.pc.evaluate(&registers, (*Bytes)(memory))
			r.sp.evaluate(&registers, (*Bytes)(memory))
		}
	})
}

// SHA-256 for AVX2 is like this: it keeps its sp on the stack, and has saved rbp to use it for data.
func TestStubThatReloadsItsStackPointer(t *testing.T) {
	// mov rsp, [rsp+32]; pop rbp; pop rbx; leave; ret
	memory, code := assemble(t, "48 8b 64 24 20 5d 5b c9 c3")
	fp := fromSP(32).loaded().loaded()
	want := rule{pc: fp.plus(8).loaded(), sp: fp.plus(16), fp: fp.loaded()}
	if got := (&tracer{cpu: x86{}, memory: memory}).stubRules(code.Start, code); len(got) != 1 || got[0] != want || !want.pc.known() {
		t.Errorf("got %v", got)
	}
}
