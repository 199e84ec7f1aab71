package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestCgroupLimits(t *testing.T) {
	unified := folderWith(t, map[string]string{
		"pod/memory.max": "1000", "pod/memory.current": "900", "pod/memory.stat": "anon 5\ninactive_file 200",
		"pod/app/memory.max": "max", "pod/cpu.max": "400000 100000",
		"pod/app/cpu.max": "75000 50000", "pod/app/cpu.stat": "nr_periods 10\nnr_throttled 4\nthrottled_usec 2000",
	})
	version1 := folderWith(t, map[string]string{
		"memory/memory.limit_in_bytes": "1000", "memory/memory.usage_in_bytes": "900", "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200",
		"cpu/cpu.cfs_quota_us": "-1", "cpu/app/cpu.cfs_quota_us": "75000", "cpu/app/cpu.cfs_period_us": "50000",
		"cpu/app/cpu.stat": "nr_periods 10\nnr_throttled 4\nthrottled_time 2000000",
	})
	unifiedMount := "1 0 0:1 / " + unified + " rw shared:1 - cgroup2 cgroup2 rw\n"
	for name, cgroup := range map[string]Cgroup{
		"unified": findCgroup("0::/pod/app\n", unifiedMount),
		"version 1, mounted from within": findCgroup("4:memory:/pod\n3:cpuset:/\n2:cpu,cpuacct:/pod/app\n0::/\n", unifiedMount+
			fmt.Sprintf("2 0 0:2 /pod %s/memory rw - cgroup cgroup rw,memory\n3 0 0:3 /pod %[1]s/cpu rw - cgroup cgroup rw,cpu,cpuacct\n", version1)),
	} {
		memory, cpu := cgroup.Memory(), cgroup.CPU()
		if memory.Limit != 1000 || memory.Room() != 300 || cpu != (CgroupCPU{Cores: 1.5, Periods: 10, ThrottledPeriods: 4, Throttled: 2 * time.Millisecond}) {
			t.Errorf("%s: %+v and %+v", name, memory, cpu)
		}
	}
}

func TestCgroupStaysWithinItsMount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := "/" + rapid.StringOf(rapid.RuneFrom([]rune("./a: \n"))).Draw(t, "group")
		for _, folder := range findCgroup("0::"+group, "1 0 0:1 / /cgroup rw - cgroup2 cgroup2 rw").memory.folders {
			if !strings.HasPrefix(folder+"/", "/cgroup/") {
				t.Fatalf("%q leads to %q", group, folder)
			}
		}
	})
}

func TestCountsDescriptors(t *testing.T) {
	self := &Process{PID: os.Getpid()}
	limit, _ := self.DescriptorLimit()
	before, err := self.Descriptors()
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if after, _ := self.Descriptors(); after != before+1 || limit <= after {
		t.Errorf("%d, then %d, of %d", before, after, limit)
	}
	if age := time.Since(self.Started()); age < 0 || age > time.Hour {
		t.Errorf("this test began %v ago", age)
	}
}
