package monitor

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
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
var processors processorChoice

type processorChoice struct {
	mu      sync.Mutex
	single  bool
	checked time.Time
	used    time.Duration
}

// fit takes the CPU time that jtop has used so far.
func (p *processorChoice) fit(now time.Time, used time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := now.Sub(p.checked)
	if elapsed < time.Second/2 || os.Getenv("GOMAXPROCS") != "" {
		return
	}
	if load := float64(used-p.used) / float64(elapsed); !p.checked.IsZero() {
		p.set(load < lightLoad || p.single && load < heavyLoad)
	}
	p.checked, p.used = now, used
}

// release is for what comes after the watching, such as saving.
func (p *processorChoice) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(false)
}

func (p *processorChoice) set(single bool) {
	switch {
	case single == p.single:
	case single:
		runtime.GOMAXPROCS(1)
	default:
		runtime.SetDefaultGOMAXPROCS()
	}
	p.single = single
}
