package selfcheck_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor"
	"jtop/internal/monitor/collect/selfcheck"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/testing/monitortest"
	"jtop/internal/testing/testjvm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tables are those in which a test's JVM describes itself. The JVM never reads them, so it runs on when they are damaged.
type tables struct {
	t       *testing.T
	jvm     *testjvm.JVM
	process *proc.Process
	memory  *os.File
	offsets map[string]uint64 // where the offset of each field is kept, by Type::name
}

func startWithTables(t *testing.T, jdk testjvm.JDK, program testjvm.Program) *tables {
	jvm := testjvm.Start(t, jdk, program)
	process := must(proc.Open(jvm.PID))
	d := &tables{t: t, jvm: jvm, process: process, memory: must(os.OpenFile(process.Path("mem"), os.O_RDWR, 0)), offsets: map[string]uint64{}}
	t.Cleanup(func() { d.memory.Close(); process.Close() })
	image := must(proc.ReadImage(process, must(hotspot.Open(process)).Library.Start))
	exported := map[string]uint64{}
	for name, symbol := range must(image.Exports()) {
		if name, ok := strings.CutPrefix(string(name), "gHotSpotVMStruct"); ok {
			exported[name] = d.word(image.Bias + symbol.Value)
		}
	}
	text := func(column uint64) string {
		data := make([]byte, 100)
		text, _, _ := strings.Cut(string(data[:process.ReadPrefix(d.word(column), data)]), "\x00")
		return text
	}
	for entry := exported["s"]; d.word(entry+exported["EntryTypeNameOffset"]) != 0; entry += exported["EntryArrayStride"] {
		name := text(entry+exported["EntryTypeNameOffset"]) + "::" + text(entry+exported["EntryFieldNameOffset"])
		d.offsets[name] = entry + exported["EntryOffsetOffset"]
	}
	return d
}

func (d *tables) word(address uint64) uint64 {
	var word [8]byte
	must(d.memory.ReadAt(word[:], int64(address)))
	return binary.LittleEndian.Uint64(word[:])
}

// move changes the offset of the first of the named fields that this JVM has.
func (d *tables) move(by int64, names string) {
	d.t.Helper()
	for name := range strings.FieldsSeq(names) {
		if at, found := d.offsets[name]; found {
			must(d.memory.WriteAt(binary.LittleEndian.AppendUint64(nil, d.word(at)+uint64(by)), int64(at)))
			return
		}
	}
	d.t.Fatalf("the JVM has no %s", names)
}

func (d *tables) doubts() []selfcheck.Doubt {
	vm := must(hotspot.Open(d.process))
	walker := stacks.New(d.process, vm, stacks.DefaultDepth)
	defer walker.Close()
	return selfcheck.Run(d.process, vm, walker)
}

var idle = testjvm.Program{Main: "Attachee", Flags: []string{"-Xmx32m", "-Xbatch", "-XX:+UseSerialGC"}}

func TestADamagedFieldIsFound(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		t.Parallel()
		d := startWithTables(t, jdk, idle)
		d.jvm.Ask("heat")
		for _, damage := range []struct {
			field string
			by    int64
			part  selfcheck.Part
			alone bool
		}{
			{"nmethod::_metadata_offset CodeBlob::_relocation_size", 4, selfcheck.Stacks, true},
			{"nmethod::_scopes_pcs_offset", 4, selfcheck.Stacks, true},
			{"CodeBlob::_frame_size", -4, selfcheck.Stacks, true},
			{"ConstMethod::_name_index", 2, selfcheck.Stacks, true},
			{"JavaThread::_anchor", 8, selfcheck.Stacks, true},
			{"JavaCallWrapper::_anchor", -8, selfcheck.Stacks, true},
			{"JavaThread::_threadObj", -8, selfcheck.Threads, true},
			{"JavaThread::_thread_state", 4, selfcheck.Threads, true},
			{"OSThread::_thread_id", 8, selfcheck.Threads, true},
			{"Symbol::_length", -2, selfcheck.Threads, false},
			{"ContiguousSpace::_bottom Space::_bottom", 8, selfcheck.Heap, true},
		} {
			d.move(damage.by, damage.field)
			doubts := d.doubts()
			if !slices.ContainsFunc(doubts, func(d selfcheck.Doubt) bool { return d.Part == damage.part }) || damage.alone && len(doubts) > 1 {
				t.Errorf("with %s moved, the doubts are %v, want one of %s", damage.field, doubts, damage.part)
			}
			d.move(-damage.by, damage.field)
		}
		if doubts := d.doubts(); doubts != nil {
			t.Errorf("with the tables mended, the doubts are %v", doubts)
		}
	})
}

// Reuse collects and unloads classes all the time, and the checks begin while the JVM starts.
func TestASoundJVMIsNeverDoubted(t *testing.T) {
	testjvm.EachCollector(t, func(t *testing.T, jdk testjvm.JDK, flags []string) {
		jvm := testjvm.Launch(t, jdk, testjvm.Program{Main: "Reuse", Flags: append(flags, "-Xmx64m")})
		var m *monitor.Monitor
		testjvm.Eventually(t, func() (err error) {
			m, err = monitor.Open(monitor.Options{PID: jvm.PID, Attach: monitor.NeverAttach})
			return err
		})
		defer m.Close()
		for round := range 40 {
			if doubts := selfcheck.Run(m.Process, m.VM, m.Stacks); doubts != nil {
				t.Fatalf("round %d: %v", round, doubts)
			}
			if round == 20 {
				jvm.ReadLine()
			}
		}
	})
}

func TestRecordAndDoctorNameThePart(t *testing.T) {
	d := startWithTables(t, testjvm.Newest(t), idle)
	d.jvm.Ask("heat")
	jtop := func(args ...string) string {
		output, _ := exec.Command(testjvm.Jtop(t), append(args, "-p", strconv.Itoa(d.jvm.PID))...).CombinedOutput()
		return string(output)
	}
	commands := [][]string{{"doctor"}, {"record", "--read-only", "-d", "100ms", "-o", "-"}, {"threads"}, {"heap"}}
	for _, command := range commands {
		if said := jtop(command...); strings.Contains(said, "trusted") {
			t.Errorf("%s doubts a sound JVM:\n%s", command[0], said)
		}
	}
	d.move(4, "nmethod::_scopes_pcs_offset")
	for _, command := range commands {
		if said := jtop(command...); !strings.Contains(said, "Java stacks cannot be trusted") || strings.Count(said, "trusted") != 1 {
			t.Errorf("%s says:\n%s", command[0], said)
		}
	}
}

func TestManyBrokenSamplesAreADoubt(t *testing.T) {
	m, _ := monitortest.Watch(t, testjvm.Newest(t), idle, monitor.NeverAttach)
	m.Store.Update(func(r *history.Recorder) { r.Status.Samples = 1000 })
	m.Store.CountGaps(map[profile.Gap]uint64{profile.BadCompiled: 600, profile.TooDeep: 300})
	testjvm.Eventually(t, func() error {
		if problem := m.Recording().Status.Problem; !strings.Contains(problem, "Java stacks cannot be trusted") || !strings.Contains(problem, "60%") {
			return fmt.Errorf("the problem is %q", problem)
		}
		return nil
	})
}
