package unwind_test

import (
	"debug/elf"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"jtop/internal/profile"
	"jtop/sampler/unwind"
)

// These tests need neither root nor a JVM.

func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	files, _ := filepath.Glob("testdata/*.gob.gz")
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { test(t, load(t, file)) })
	}
}

func TestReplay(t *testing.T) {
	if *record {
		recordAll(t)
	} else if *importFrom != "" {
		importAll(t, *importFrom)
	}
	missing := map[string]bool{"EM_AARCH64 " + asleepCase: true}
	for _, machine := range []string{"EM_X86_64 ", "EM_AARCH64 "} {
		missing[machine+"Virtual"], missing[machine+"Foreign"] = true, true
		for _, hard := range hardCases {
			missing[machine+hard.name] = true
		}
	}
	delete(missing, "EM_AARCH64 osr") // the arm64 recordings have no sample of that case
	eachRecording(t, func(t *testing.T, r *recording) {
		w := r.walker(t)
		for _, pass := range []string{"cold", "warm"} {
			for _, sample := range r.Samples {
				delete(missing, w.machine.String()+" "+sample.Case)
				if got := shape(w.stack(&sample.Input)); got != sample.Want {
					t.Errorf("%s, %s:\n got %s\nwant %s", sample.Case, pass, got, sample.Want)
				}
			}
		}
	})
	if len(missing) > 0 {
		t.Errorf("no recorded sample of %v", missing)
	}
}

// The key and the stack pointer decide a signature, so any other is as right as the recorded one.
func TestSignaturesOfReturnAddressesDoNotMatter(t *testing.T) {
	const signatureBits = 0x007f << 48
	random, signed := rand.New(rand.NewPCG(7, 8)), 0
	eachRecording(t, func(t *testing.T, r *recording) {
		w := r.walker(t)
		if w.machine != elf.EM_AARCH64 {
			return
		}
		resign := func(word uint64) uint64 {
			if word&signatureBits == 0 || word&^signatureBits>>40 != 0xff {
				return word
			}
			signed++
			return word&^signatureBits | random.Uint64()&signatureBits
		}
		for _, sample := range r.Samples {
			in := clone(&sample.Input)
			for i, word := range in.Registers {
				in.Registers[i] = resign(word)
			}
			for data := in.Stack.Data; len(data) >= 8; data = data[8:] {
				binary.LittleEndian.PutUint64(data, resign(binary.LittleEndian.Uint64(data)))
			}
			if got := shape(w.stack(&in)); got != sample.Want {
				t.Errorf("%s:\n got %s\nwant %s", sample.Case, got, sample.Want)
			}
		}
	})
	if signed < 100 {
		t.Errorf("only %d words are signed", signed)
	}
}

func TestWarmSampleAllocatesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		w := r.walker(t)
		for _, sample := range r.Samples {
			aggregate := func() {
				w.Begin(0)
				frames, _ := w.Walk(&sample.Input)
				w.recorder.Add(profile.Key{Stack: w.recorder.Stack(frames)}, 1, 1)
			}
			for range 3 { // until the buffers have their size
				aggregate()
			}
			allocations := testing.AllocsPerRun(3, aggregate)
			if allocations > 0 {
				t.Errorf("%s: %v allocations", sample.Case, allocations)
			}
		}
	})
}

func TestCutStackIsMarked(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		w := r.walker(t)
		for _, sample := range r.Samples {
			in := sample.Input
			in.Stack.Data, in.Cut = in.Stack.Data[:in.Registers[spRegister]+16-in.Stack.Start], true
			if s := w.stack(&in); s.gap != profile.StackCut || s.calls[0].Name != string(profile.StackCut) {
				t.Errorf("%s: %v", sample.Case, s)
			}
		}
	})
}

// damage overwrites a few words with noise, with small numbers, or with pointers from elsewhere in the data.
func damage(random *rand.Rand, data []byte, words int) {
	place := func() []byte { return data[8*random.IntN(len(data)/8):] }
	for range words {
		word := []uint64{random.Uint64(), random.Uint64N(300), ^uint64(0), binary.LittleEndian.Uint64(place())}[random.IntN(4)]
		binary.LittleEndian.PutUint64(place(), word)
	}
}

func checkBounded(t *testing.T, w walker, in *unwind.Input) {
	t.Helper()
	s := w.stack(in)
	if len(s.calls) == 0 || len(s.calls) > depth+len(in.Kernel)+1 {
		t.Fatalf("%d frames", len(s.calls))
	}
	if s.gap != "" && !slices.ContainsFunc(s.calls, func(c call) bool { return c.Name == string(s.gap) }) {
		t.Fatalf("no marker for %s in %v", s.gap, s)
	}
}

func TestDamagedStacksEndInMarkers(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		random, w := rand.New(rand.NewPCG(1, 2)), r.walker(t)
		for range 3000 {
			in := clone(&r.Samples[random.IntN(len(r.Samples))].Input)
			damage(random, in.Stack.Data, random.IntN(60))
			for _, chunk := range in.Frozen {
				damage(random, chunk.Data, random.IntN(8))
			}
			in.Registers[random.IntN(len(in.Registers))] += random.Uint64N(64)
			in.Deoptimizing = random.IntN(4) == 0
			checkBounded(t, w, &in)
		}
	})
}

func TestDamagedJVMIsSurvived(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		random, intact := rand.New(rand.NewPCG(3, 4)), r.Blocks
		starts := slices.DeleteFunc(slices.Sorted(maps.Keys(intact)), func(start uint64) bool { return len(intact[start]) == 0 })
		for range 60 {
			r.Blocks = maps.Clone(intact)
			for range 1 << random.IntN(10) {
				start := starts[random.IntN(len(starts))]
				r.Blocks[start] = slices.Clone(intact[start])
				damage(random, r.Blocks[start], 1)
			}
			w, err := newWalker(r, r.Library, noKernel)
			if err != nil {
				continue
			}
			for _, sample := range r.Samples {
				checkBounded(t, w, &sample.Input)
			}
		}
	})
}
