package hotspot

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"jtop/internal/jvm/proc"
	"jtop/internal/profile"
	"jtop/internal/testing/testjvm"
)

func TestReadsWhatTheJVMWasStartedWith(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		flags := []string{"-Xmx64m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:ErrorFile=crash.log",
			"-XX:MaxRAMPercentage=12.5", "-XX:ActiveProcessorCount=3", "-Dshop.name=Corner shop"}
		vm, _ := startVM(t, jdk, testjvm.Program{Main: "Garbage", Flags: flags})
		if got := vm.Arguments(); !slices.Equal(got, flags) || !strings.Contains(vm.Description(), "64-Bit Server VM") {
			t.Errorf("arguments %q, description %q", got, vm.Description())
		}
		properties, err := vm.Properties()
		if err != nil {
			t.Fatal(err)
		}
		settings := append(vm.ChangedFlags(), properties...)
		for name, want := range map[string]string{
			"MaxHeapSize": "67108864", "IgnoreUnrecognizedVMOptions": "true", "ErrorFile": "crash.log", "MaxRAMPercentage": "12.5",
			"ActiveProcessorCount": "3", "shop.name": "Corner shop", "os.name": "Linux", "PrintVMOptions": "",
		} {
			var got profile.Setting
			if i := slices.IndexFunc(settings, func(s profile.Setting) bool { return s.Name == name }); i >= 0 {
				got = settings[i]
			}
			if got.Value != want || name == "ErrorFile" && got.Origin != "command line" {
				t.Errorf("%s is %+v, want %q", name, got, want)
			}
		}
	})
}

func TestFootprintFindsWhatTheProgramHolds(t *testing.T) {
	testjvm.Each(t, 8, func(t *testing.T, jdk testjvm.JDK) {
		// A heap this large is sampled.
		flags := []string{"-Xmx4g", "-Xms48m", "-XX:+UseSerialGC", "-XX:MaxDirectMemorySize=50m", "-XX:MaxMetaspaceSize=64m", "-XX:+AlwaysPreTouch"}
		vm, jvm := startVM(t, jdk, testjvm.Program{Main: "Garbage", Flags: flags})
		for _, request := range []string{"code", "direct 24", "keep 10", "gc"} {
			jvm.Ask(request)
		}
		process, err := proc.Open(jvm.PID)
		if err != nil {
			t.Fatal(err)
		}
		defer process.Close()
		testjvm.Eventually(t, func() error { // the compilers may still be at work
			footprint, err := vm.NewFootprintReader(process).Read()
			heap, heapErr := vm.Heap()
			if err := errors.Join(err, heapErr); err != nil {
				t.Fatal(err)
			}
			parts, sum := map[string]int64{}, int64(0)
			for _, part := range footprint.Parts {
				parts[part.Name], sum = part.Bytes, sum+part.Bytes
				if part.Bytes <= 0 {
					t.Fatalf("%s is empty: %v", part.Name, footprint.Parts)
				}
			}
			metaspace, code, direct := footprint.OffHeap[0], footprint.OffHeap[1], footprint.OffHeap[2]
			return errors.Join(
				near("the sum of the parts", sum, footprint.Total, 0), near("resident heap", parts["Heap"], heap.Committed, 0.1),
				near("direct buffers", direct.Used, 24<<20, 0.01), near("their limit", direct.Max, 50<<20, 0),
				near("the limit of metaspace", metaspace.Max, 64<<20, 0), near("code", code.Used, askBytes(t, jvm, "code"), 0.01),
			)
		})
	})
}
