package malloc

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/testing/testjvm"
)

func open(t *testing.T, jdk testjvm.JDK) (*Reader, *testjvm.JVM) {
	jvm := testjvm.Start(t, jdk, testjvm.Program{Main: "Calls", Flags: []string{"-Xmx64m", "-Xint"}})
	process, err := proc.Open(jvm.PID)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Close() })
	return NewReader(process), jvm
}

// The newest JDK brings a glibc of its own.
func TestTellsBytesInUseFromFreeOnes(t *testing.T) {
	const deflaters, buffers = 50 * 268_000, 50 * 100_000
	for _, jdk := range []testjvm.JDK{testjvm.JDKs(t)[0], testjvm.Newest(t)} {
		reader, jvm := open(t, jdk)
		before := reader.Read()
		for _, step := range []struct {
			line        string
			inUse, free int64
		}{{"native 50", deflaters + buffers, 0}, {"end 0", buffers, deflaters}} {
			jvm.Ask(step.line)
			testjvm.Eventually(t, func() error {
				const slack = 2 << 20
				now := reader.Read()
				if inUse, free := now.InUse-before.InUse-step.inUse, now.Free-before.Free-step.free; max(inUse, -inUse, free, -free) > slack || now.Count < 2 {
					return fmt.Errorf("%v after %s: %+v, from %+v", jdk, step.line, now, before)
				}
				return nil
			})
		}
	}
}

// noisy changes a few bytes of what is read.
type noisy struct {
	proc.Memory
	random *rand.Rand
}

func (n noisy) Read(address uint64, into []byte) error {
	err := n.Memory.Read(address, into)
	for range len(into)/200 + n.random.IntN(2) {
		into[n.random.IntN(len(into))] = byte(n.random.Uint32())
	}
	return err
}

func TestDamagedArenasGiveBoundedFigures(t *testing.T) {
	reader, _ := open(t, testjvm.Newest(t))
	reader.memory = noisy{reader.memory, rand.New(rand.NewPCG(1, 2))}
	for range 300 {
		if got := reader.Read(); got.InUse < 0 || got.Free < 0 || got.Count > maxArenas {
			t.Fatalf("got %+v", got)
		}
	}
}
