package proc

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Cgroup locates the control groups that limit a process, in either version of their file system.
type Cgroup struct{ memory, cpu hierarchy }

// hierarchy is the folders of a group and of its visible ancestors, innermost first.
type hierarchy struct {
	folders []string
	unified bool
	hidden  bool     // there is a group, but no mount shows it
	within  *Process // in whose root the folders are, unless they are in jtop's
	gauges  *gauges
}

// Cgroup finds the process's control groups.
func (p *Process) Cgroup() Cgroup {
	membership, _ := os.ReadFile(p.Path("cgroup"))
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	found := findCgroup(string(membership), string(mounts))
	found.memory.gauges, found.cpu.gauges = p.gauges, p.gauges
	if !found.memory.hidden && !found.cpu.hidden {
		return found
	}
	// From another cgroup namespace only the process's own mounts show its group, and none of the ancestors.
	own := findCgroup(string(membership), string(readBounded(os.Open(p.Path("mountinfo")))))
	own.memory.within, own.cpu.within = p, p
	if found.memory.hidden {
		found.memory = own.memory
	}
	if found.cpu.hidden {
		found.cpu = own.cpu
	}
	return found
}

func readBounded(file *os.File, err error) []byte {
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return text
}

func findCgroup(membership, mounts string) Cgroup {
	return Cgroup{memory: findHierarchy("memory", membership, mounts), cpu: findHierarchy("cpu", membership, mounts)}
}

func findHierarchy(controller, membership, mounts string) hierarchy {
	group, unified := groupOf(controller, membership)
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		matches := system[0] == "cgroup2"
		if !unified {
			matches = system[0] == "cgroup" && slices.Contains(strings.Split(system[2], ","), controller)
		}
		// A group outside jtop's cgroup namespace begins with "/..".
		inside, err := filepath.Rel("root"+mount[3], "root"+group)
		if !matches || group == "" || err != nil || !filepath.IsLocal(inside) {
			continue
		}
		var folders []string
		for ; inside != "."; inside = filepath.Dir(inside) {
			folders = append(folders, filepath.Join(mount[4], inside))
		}
		return hierarchy{folders: append(folders, mount[4]), unified: unified}
	}
	return hierarchy{hidden: group != "" && group != "/"}
}

// groupOf prefers version 1, as a controller that is there is absent from the unified hierarchy.
func groupOf(controller, membership string) (group string, unified bool) {
	for line := range strings.Lines(membership) {
		parts := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(parts) < 3:
		case slices.Contains(strings.Split(parts[1], ","), controller):
			return parts[2], false
		case parts[1] == "":
			group = parts[2]
		}
	}
	return group, true
}

// read returns a group's file by its name in each version, or nothing.
func (h hierarchy) read(folder, version1, version2 string) []byte {
	name := version1
	if h.unified {
		name = version2
	}
	if h.within != nil {
		return readBounded(h.within.OpenInRoot(filepath.Join(folder, name)))
	}
	text, _ := h.gauges.read(filepath.Join(folder, name), os.Open)
	return text
}

// CgroupMemory is the memory of the group that is closest to its limit. It is zero if none has a limit.
type CgroupMemory struct {
	Limit int64
	Used  int64 // without the file cache that the kernel would drop first
}

// Room is how much more the group can use.
func (m CgroupMemory) Room() int64 { return max(m.Limit-m.Used, 0) }

// Memory reads the memory limit.
func (c Cgroup) Memory() CgroupMemory {
	const unlimited = 1 << 62 // version 1 writes a huge number
	var tightest CgroupMemory
	for _, folder := range c.memory.folders {
		limit := firstNumber(c.memory.read(folder, "memory.limit_in_bytes", "memory.max"))
		if limit <= 0 || limit >= unlimited {
			continue
		}
		stat := c.memory.read(folder, "memory.stat", "memory.stat")
		cache := max(keyedNumber(stat, "total_inactive_file"), keyedNumber(stat, "inactive_file"))
		used := firstNumber(c.memory.read(folder, "memory.usage_in_bytes", "memory.current"))
		group := CgroupMemory{Limit: limit, Used: max(used-cache, 0)}
		if tightest.Limit == 0 || group.Room() < tightest.Room() {
			tightest = group
		}
	}
	return tightest
}

// Room is how much more a process in the groups can use, before they or the machine have no more.
func (c Cgroup) Room() int64 {
	machine := keyedNumber(readBounded(os.Open("/proc/meminfo")), "MemAvailable:") << 10
	if memory := c.Memory(); memory.Limit > 0 {
		return min(machine, memory.Room())
	}
	return machine
}

// HidesCPU reports whether there may be a CPU quota that cannot be read.
func (c Cgroup) HidesCPU() bool { return c.cpu.hidden }

// SharedMemory is Memory for those groups alone that another process is in as well.
func (c Cgroup) SharedMemory(other Cgroup) CgroupMemory {
	c.memory.folders = slices.DeleteFunc(slices.Clone(c.memory.folders), func(folder string) bool {
		return c.memory.within != other.memory.within || !slices.Contains(other.memory.folders, folder)
	})
	return c.Memory()
}

// CgroupCPU is the smallest CPU quota over a process. It is zero if there is none.
type CgroupCPU struct {
	Cores            float64
	Periods          int64
	ThrottledPeriods int64
	Throttled        time.Duration
}

// CPU reads the CPU quota, and how often it has stopped the group.
func (c Cgroup) CPU() CgroupCPU {
	var tightest CgroupCPU
	for _, folder := range c.cpu.folders {
		setting := c.cpu.read(folder, "cpu.cfs_quota_us", "cpu.max")
		quota := firstNumber(setting)
		if quota <= 0 {
			continue
		}
		_, period, together := bytes.Cut(setting, []byte(" "))
		if !together {
			period = c.cpu.read(folder, "cpu.cfs_period_us", "")
		}
		cores := float64(quota) / float64(max(firstNumber(period), 1))
		if tightest.Cores != 0 && cores >= tightest.Cores {
			continue
		}
		stat := c.cpu.read(folder, "cpu.stat", "cpu.stat")
		tightest = CgroupCPU{
			Cores:            cores,
			Periods:          keyedNumber(stat, "nr_periods"),
			ThrottledPeriods: keyedNumber(stat, "nr_throttled"),
			Throttled:        time.Duration(keyedNumber(stat, "throttled_time") + 1000*keyedNumber(stat, "throttled_usec")),
		}
	}
	return tightest
}
