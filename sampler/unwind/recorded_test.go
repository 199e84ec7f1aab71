package unwind_test

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
	"jtop/sampler"
	"jtop/sampler/unwind"
	"jtop/symbols"
)

var (
	record = flag.Bool("record", false, "record this processor's samples in testdata anew, as root")
	// Shrinking takes too long under emulation.
	shrinks    = flag.Bool("shrink", true, "with -record, drop the memory that the samples do not need")
	importFrom = flag.String("import", "", "shrink the recordings in this `folder` into testdata")
)

// recording is samples of one JVM, with just the memory that unwinding them reads.
type recording struct {
	Library  proc.Mapping
	Mappings []proc.Mapping
	Blocks   map[uint64][]byte
	Samples  []recordedSample

	live proc.Memory // while it is being made
}

type recordedSample struct {
	Case  string
	Input unwind.Input
	Want  string
}

const blockBytes = 128

// blank stands for an empty block, which is one that is read but does not matter.
var blank [blockBytes]byte

func (r *recording) Read(address uint64, into []byte) error {
	for len(into) > 0 {
		start := address &^ (blockBytes - 1)
		if r.live != nil && r.Blocks[start] == nil {
			if block := make([]byte, blockBytes); r.live.Read(start, block) == nil {
				r.Blocks[start] = block
			}
		}
		block, ok := r.Blocks[start]
		if !ok {
			return proc.ErrUnreadable
		}
		if len(block) == 0 {
			block = blank[:]
		}
		n := copy(into, block[address-start:])
		into, address = into[n:], address+uint64(n)
	}
	return nil
}

func (r *recording) ReadMany(spans []proc.Span) {
	for i := range spans {
		spans[i].OK = r.Read(spans[i].Address, spans[i].Into) == nil
	}
}

func (r *recording) NamedMappings() ([]proc.Mapping, error) { return r.Mappings, nil }

func (r *recording) OpenMapped(proc.Mapping) (*os.File, error) { return nil, errors.ErrUnsupported }

func noKernel() *symbols.Kernel { return &symbols.Kernel{} }

func (r *recording) walker(t testing.TB) walker {
	t.Helper()
	w, err := newWalker(r, r.Library, noKernel)
	must(t, err)
	must(t, w.Unknown)
	return w
}

func load(t testing.TB, file string) *recording {
	t.Helper()
	packed, err := os.ReadFile(file)
	must(t, err)
	data, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	r := &recording{}
	must(t, gob.NewDecoder(data).Decode(r))
	return r
}

// picker keeps a few samples for each pattern, each at another pc.
type picker struct {
	*rig
	picked []recordedSample
	shapes []string
}

func (p *picker) pick(name string, each int, patterns ...string) {
	for _, pattern := range patterns {
		matcher, pcs := regexp.MustCompile(pattern), map[uint64]bool{}
		p.onSample = func(s stack, sample *sampler.Sample) {
			pc := sample.Registers[pcRegister]
			if len(pcs) < each && !pcs[pc] && s.calls[0].Name != string(s.gap) && matcher.MatchString(s.String()) {
				pcs[pc] = true
				p.picked, p.shapes = append(p.picked, recordedSample{Case: name, Input: clone(&sample.Input)}), append(p.shapes, shape(s))
			}
		}
		matched := until(1000, pattern)
		p.collect(func(stacks []stack) error {
			if len(pcs) == each {
				return nil
			}
			return matched(stacks)
		})
	}
}

// pickAsleep keeps threads that are going to sleep, with no more registers than the kernel tells of a sleeping one.
// They must give the stacks that they give with all.
func (p *picker) pickAsleep() {
	first := len(p.picked)
	p.event, p.period = profile.ContextSwitches, 1
	p.pick(asleepCase, 1, `Frames\.run/.*;pthread_cond_timedwait/n;.*/k$`, `WatcherThread::run/n;.*/k$`)
	p.event, p.period = profile.CPU, period
	for i := range p.picked[first:] {
		in := &p.picked[first+i].Input
		in.Registers = unwind.RegistersAt(in.Registers.PC(), in.Registers.SP())
	}
}

const asleepCase = "asleep"

func clone(in *unwind.Input) unwind.Input {
	copied := *in
	copied.Kernel, copied.Stack.Data, copied.Frozen = slices.Clone(in.Kernel), slices.Clone(in.Stack.Data), nil
	for _, chunk := range in.Frozen {
		copied.Frozen = append(copied.Frozen, unwind.Bytes{Start: chunk.Start, Data: slices.Clone(chunk.Data)})
	}
	return copied
}

var namedByFiles = regexp.MustCompile(`[^;]*/(n|k|stub)\b`)

// shape is a stack without the names that come from symbol files, which a recording does not hold.
func shape(s stack) string {
	var lines []int32
	for _, c := range s.calls {
		lines = append(lines, c.Line)
	}
	return fmt.Sprint(namedByFiles.ReplaceAllString(s.String(), "$1"), lines)
}

// save stops the JVM, and keeps the samples that still unwind as they did while it ran.
func (p *picker) save(t *testing.T, file string) {
	must(t, p.process.Signal(syscall.SIGSTOP))
	mappings, err := p.process.NamedMappings()
	must(t, err)
	r := &recording{Library: p.vm.Library, Blocks: map[uint64][]byte{}, live: p.process}
	r.Library.Path = path.Base(r.Library.Path)
	for _, mapping := range mappings {
		mapping.Path = path.Base(mapping.Path)
		if mapping.Executable || mapping.Offset == 0 {
			r.Mappings = append(r.Mappings, mapping)
		}
	}
	w := r.walker(t)
	for i, sample := range p.picked {
		sample.Input.ClassUnloads = ^uint64(0)
		sample.Want = shape(w.stack(&sample.Input))
		if sample.Want == p.shapes[i] {
			r.Samples = append(r.Samples, sample)
		}
	}
	r.live = nil
	r.scrubPaths()
	if runtime.GOARCH != "amd64" {
		file += "-" + runtime.GOARCH
	}
	r.write(t, file+".gob.gz")
}

func (r *recording) write(t *testing.T, name string) {
	level := gzip.BestSpeed
	if *shrinks {
		r.shrink(slices.Sorted(maps.Keys(r.Blocks)))
		level = gzip.BestCompression
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, level)
	must(t, errors.Join(gob.NewEncoder(packer).Encode(r), packer.Close(), os.WriteFile("testdata/"+name, packed.Bytes(), 0o644)))
}

func importAll(t *testing.T, folder string) {
	files, err := os.ReadDir(folder)
	must(t, err)
	for _, file := range files {
		load(t, path.Join(folder, file.Name())).write(t, file.Name())
	}
}

// shrink empties the blocks that the samples unwind without. Most were read only because caches read ahead.
func (r *recording) shrink(starts []uint64) {
	const finest = 8 // blocks; a finer search takes minutes
	kept := make([][]byte, len(starts))
	for i, start := range starts {
		kept[i], r.Blocks[start] = r.Blocks[start], []byte{}
	}
	if r.replays() {
		return
	}
	for i, start := range starts {
		r.Blocks[start] = kept[i]
	}
	if len(starts) > finest {
		r.shrink(starts[:len(starts)/2])
		r.shrink(starts[len(starts)/2:])
	}
}

func (r *recording) replays() bool {
	w, err := newWalker(r, r.Library, noKernel)
	return err == nil && w.Unknown == nil &&
		!slices.ContainsFunc(r.Samples, func(s recordedSample) bool { return shape(w.stack(&s.Input)) != s.Want })
}

var machinePath = regexp.MustCompile(`/(root|home|tmp|usr|opt|work)/[[:graph:]]*`)

// scrubPaths blanks what the neighbours of the data read may tell of the machine.
func (r *recording) scrubPaths() {
	erase := func(data []byte) {
		for _, at := range machinePath.FindAllIndex(data, -1) {
			clear(data[at[0]:at[1]])
		}
	}
	for start := range r.Blocks {
		if r.Blocks[start-blockBytes] != nil {
			continue
		}
		var run []byte
		for at := start; r.Blocks[at] != nil; at += blockBytes {
			run = append(run, r.Blocks[at]...)
		}
		erase(run)
		for i := 0; i < len(run); i += blockBytes {
			copy(r.Blocks[start+uint64(i)], run[i:])
		}
	}
	for _, sample := range r.Samples {
		erase(sample.Input.Stack.Data)
	}
}

// recordAll makes the recordings of the oldest JDK, the newest, and 17 between.
func recordAll(t *testing.T) {
	for _, jdk := range testjvm.JDKs(t) {
		if jdk.Major == 11 || jdk.Major == 21 {
			continue
		}
		// Code stays where it is, so that earlier cases can still be read at the end.
		flags := []string{"-XX:-UseCodeCacheFlushing", "-XX:-ClassUnloading"}
		if runtime.GOARCH == "arm64" && jdk.Major >= 25 {
			flags = append(flags, "-XX:UseBranchProtection=pac-ret") // generated code signs return addresses too
		}
		jvm, library := startFrames(t, jdk, flags...)
		p := &picker{rig: newRig(t, jvm)}
		p.pickAsleep()
		for _, hard := range hardCases {
			jvm.Ask(hard.name + " " + library)
			p.pick(hard.name, map[bool]int{true: 24, false: 4}[hard.name == "calls" || hard.name == "adapters"], hard.patterns...)
		}
		p.save(t, "frames-"+jdk.String())
		jvm.Kill()
	}
	for main, pattern := range map[string]string{"Virtual": virtualPattern, "Foreign": foreignPattern} {
		jvm := testjvm.Start(t, testjvm.Newest(t), testjvm.Program{Main: main})
		p := &picker{rig: newRig(t, jvm)}
		p.pick(main, 4, pattern)
		p.save(t, fmt.Sprint(main, "-", testjvm.Newest(t)))
		jvm.Kill()
	}
}
