package monitor

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"jtop/internal/jvm/proc"
)

// sysmonSlack is how late Go may be to notice that a system call blocks.
const sysmonSlack = 4 * time.Millisecond

// calmSysmon slows down the thread that watches Go's scheduler. Whenever jtop wakes, that polls every 20 µs, which
// costs more than the work. It is the first that the runtime starts. Without CAP_SYS_NICE this does nothing.
var calmSysmon = sync.OnceFunc(func() {
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	if ids, _ := tasks.Readdirnames(2); len(ids) == 2 {
		_ = os.WriteFile(fmt.Sprintf("/proc/%s/timerslack_ns", ids[1]), []byte(fmt.Sprint(sysmonSlack.Nanoseconds())), 0)
	}
})

// Below the first share of a core jtop keeps to one processor, and above the second it takes all. With more than one,
// each goroutine that wakes has Go wake another thread, to look for work.
const lightLoad, heavyLoad = 0.03, 0.06

// processors is the choice for the whole process.
var processors struct {
	sync.Mutex
	single  bool
	checked time.Time
	used    time.Duration
}

// fitProcessors goes by the CPU time that jtop has used since the last time.
func fitProcessors(now time.Time) {
	p := &processors
	p.Lock()
	defer p.Unlock()
	elapsed := now.Sub(p.checked)
	if elapsed < time.Second/2 || os.Getenv("GOMAXPROCS") != "" {
		return
	}
	used := proc.OwnTime()
	switch load := float64(used-p.used) / float64(elapsed); {
	case p.checked.IsZero():
	case load < lightLoad && !p.single:
		p.single = true
		runtime.GOMAXPROCS(1)
	case load > heavyLoad && p.single:
		p.single = false
		runtime.SetDefaultGOMAXPROCS()
	}
	p.checked, p.used = now, used
}

// releaseProcessors is for what comes after the watching, such as saving.
func releaseProcessors() {
	p := &processors
	p.Lock()
	defer p.Unlock()
	if p.single {
		p.single = false
		runtime.SetDefaultGOMAXPROCS()
	}
}
