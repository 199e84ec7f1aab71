package bench

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jtop/internal/format/hprof"
	"jtop/internal/testing/testjvm"
)

func hprofAnalyzer(b *testing.B) string {
	path, err := exec.LookPath("hprof-analyzer")
	if err != nil {
		b.Fatalf("%v: `cargo install --locked hprof-analyzer@0.3.2` installs the peer", err)
	}
	return path
}

// analysis is what one run of an analyser took.
type analysis struct {
	wall, cpu time.Duration
	unpaged   int64 // the peak of anonymous memory and page tables
	output    []byte
}

func analyse(b *testing.B, program string, args ...string) (a analysis) {
	var output, notes bytes.Buffer
	cmd, began := exec.Command(program, args...), time.Now()
	cmd.Stdout, cmd.Stderr = &output, &notes
	check(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", program, err, &notes)
			}
			return analysis{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), a.unpaged, output.Bytes()}
		case <-time.After(10 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			var now int64
			for line := range strings.Lines(string(status)) {
				if words := strings.Fields(line); slices.Contains([]string{"RssAnon:", "RssShmem:", "VmPTE:"}, words[0]) {
					kib, _ := strconv.ParseInt(words[1], 10, 64)
					now += kib << 10
				}
			}
			a.unpaged = max(a.unpaged, now)
		}
	}
}

func dumpHeap(b *testing.B, jdk testjvm.JDK, jvm *testjvm.JVM) string {
	path := filepath.Join(b.TempDir(), "heap.hprof")
	testjvm.Jcmd(b, jdk, jvm, "GC.heap_dump", strconv.Quote(path))
	jvm.Kill()
	return path
}

// BenchmarkDumpSpeed analyses a dump of 30 million objects and 2 GB, and one of a tenth of that, beside hprof-analyzer.
// JTOP_DUMP_OBJECTS sets another size.
func BenchmarkDumpSpeed(b *testing.B) {
	const objectsPerOrder, rounds = 5, 3
	objects, err := strconv.Atoi(cmp.Or(os.Getenv("JTOP_DUMP_OBJECTS"), "30000000"))
	check(b, err)
	jdk, peer, jtop := testjvm.Newest(b), hprofAnalyzer(b), testjvm.Jtop(b)
	for b.Loop() {
		var medians []time.Duration
		for _, size := range []struct {
			name    string
			objects int
		}{{"tenth", objects / 10}, {"full", objects}} {
			jvm := testjvm.Start(b, jdk, testjvm.Program{Main: "Hoarder", Flags: []string{fmt.Sprintf("-Xmx%dm", 64+size.objects/8000)}})
			jvm.Ask(fmt.Sprint("small ", size.objects/objectsPerOrder))
			path := dumpHeap(b, jdk, jvm)
			info, err := os.Stat(path)
			check(b, err)
			var ours, theirs []analysis
			for range rounds {
				ours = append(ours, analyse(b, jtop, "heap", path, "--json"))
				theirs = append(theirs, analyse(b, peer, path, filepath.Join(b.TempDir(), "report.json")))
			}
			if !bytes.Contains(ours[0].output, []byte(`"title": "Hoarder$Cache.entries holds`)) {
				b.Fatalf("the leak was not found:\n%.2000s", ours[0].output)
			}
			median := func(runs []analysis) analysis {
				return slices.SortedFunc(slices.Values(runs), func(a, b analysis) int { return cmp.Compare(a.wall, b.wall) })[rounds/2]
			}
			for name, a := range map[string]analysis{"jtop": median(ours), "peer": median(theirs)} {
				b.ReportMetric(a.wall.Seconds(), size.name+"-"+name+"-s")
				b.ReportMetric(a.cpu.Seconds(), size.name+"-"+name+"-cpu-s")
				b.ReportMetric(float64(a.unpaged)/float64(info.Size()), size.name+"-"+name+"-unpaged/dump")
			}
			b.ReportMetric(float64(info.Size())/1e6, size.name+"-MB")
			b.ReportMetric(float64(median(ours).wall)/float64(median(theirs).wall), size.name+"-jtop/peer")
			medians = append(medians, median(ours).wall)
		}
		b.ReportMetric(float64(medians[1])/float64(medians[0]), "jtop-full/tenth")
	}
}

// BenchmarkRetainedSizes compares the retained size of each class in a leaking Tomcat with hprof-analyzer's.
//
// The peer lets weak references hold, and takes every object header for 12 bytes. So for the comparison the JVM has no
// compact headers, and the dump's field Reference.referent gets another name, which makes it hold for jtop too. The
// peer also adds what a class's static fields retain to that class's row, so the benchmark does the same.
func BenchmarkRetainedSizes(b *testing.B) {
	peer := hprofAnalyzer(b)
	for _, jdk := range testjvm.JDKs(b) {
		b.Run(jdk.String(), func(b *testing.B) {
			path := dumpHeap(b, jdk, testjvm.Start(b, jdk, testjvm.Program{
				Main: "LeakyServer", Args: []string{"2000"}, ClassPath: testjvm.Tomcat(b),
				Flags: []string{"-Xmx256m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseCompactObjectHeaders"},
			}))
			for b.Loop() {
				theirs, asIs := peerRetained(b, peer, path), jtopReport(b, path)
				if holder := asIs.Suspects[0].Holder; holder != "LeakyServer$Pages.visits" {
					b.Errorf("the first suspect is %s", holder)
				}
				b.ReportMetric(worstDifference(b, asIs, theirs, "LeakyServer$Pages"), "leak-%")
				ours := withStatics(b, withStrongReferences(b, path))
				b.ReportMetric(worstDifference(b, ours, theirs, ""), "worst-class-%")
			}
		})
	}
}

func jtopReport(b *testing.B, path string) (report hprof.Report) {
	check(b, json.Unmarshal(analyse(b, testjvm.Jtop(b), "heap", path, "--json").output, &report))
	return report
}

func withStatics(b *testing.B, path string) hprof.Report {
	dump, err := hprof.Open(b.Context(), path, func(string) {})
	check(b, err)
	defer dump.Close()
	statics := map[string]int64{}
	classes, _ := dump.Instances("java.lang.Class", math.MaxInt32)
	for _, class := range classes {
		statics[strings.TrimPrefix(dump.Describe(class), "class ")] += dump.Retained(class)
	}
	report := dump.Report()
	for i, class := range report.Classes {
		report.Classes[i].Retained += statics[class.Name]
	}
	return report
}

func peerRetained(b *testing.B, peer, path string) map[string]int64 {
	var report struct {
		Overview struct {
			Histogram []struct {
				Class    string `json:"pretty_class"`
				Retained int64
			}
		}
	}
	output := filepath.Join(b.TempDir(), "report.json")
	analyse(b, peer, path, output)
	encoded, err := os.ReadFile(output)
	check(b, err)
	check(b, json.Unmarshal(encoded, &report))
	retained := map[string]int64{}
	for _, row := range report.Overview.Histogram {
		retained[row.Class] += row.Retained
	}
	return retained
}

func withStrongReferences(b *testing.B, path string) string {
	const name, idBytes = "referent", 8
	data, err := os.ReadFile(path)
	check(b, err)
	length := binary.BigEndian.AppendUint32(nil, idBytes+uint32(len(name)))
	for at := len(length) + idBytes; at < len(data); at++ {
		if bytes.HasPrefix(data[at:], []byte(name)) && bytes.HasSuffix(data[:at-idBytes], length) {
			data[at] = 'R'
		}
	}
	check(b, os.WriteFile(path+".strong", data, 0o600))
	return path + ".strong"
}

// worstDifference is in percent, over the classes with a prefix that retain at least a thousandth of the heap.
func worstDifference(b *testing.B, ours hprof.Report, theirs map[string]int64, prefix string) (worst float64) {
	compared := 0
	for _, class := range ours.Classes {
		if class.Retained < ours.Alive.Bytes/1000 || !strings.HasPrefix(class.Name, prefix) || strings.Contains(class.Name, "$$Lambda") {
			continue // the peer keeps the addresses in the names of lambdas
		}
		difference := 100 * math.Abs(float64(class.Retained)/float64(theirs[class.Name])-1)
		worst, compared = max(worst, difference), compared+1
		if difference > 1 {
			b.Logf("%s retains %d bytes, and for the peer %d", class.Name, class.Retained, theirs[class.Name])
		}
	}
	if compared == 0 {
		b.Fatal("no class was compared")
	}
	b.Logf("compared %d classes", compared)
	return worst
}
