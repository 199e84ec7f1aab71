package monitor

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// sysmonSlack is how late Go may be to notice that a system call blocks. Whenever jtop wakes, the thread that
	// watches for that polls every 20 µs, which costs more than the work.
	sysmonSlack = 4 * time.Millisecond
	// Go sleeps for whole milliseconds, rounded down, and so wakes twice for each timer unless the first is late.
	pollerSlack = time.Millisecond
)

// usualSlack is what jtop was started with.
var usualSlack = func() time.Duration {
	nanos, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // cannot fail
	return time.Duration(nanos)
}()

var calmSysmon = sync.OnceFunc(func() { setTimerSlack(usualSlack) })

// setTimerSlack lets the kernel wake jtop's threads late. Without CAP_SYS_NICE it does nothing.
func setTimerSlack(slack time.Duration) {
	const sysmon = 1 // the first thread that the runtime starts
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	tids, _ := tasks.Readdirnames(0)
	for i, tid := range tids {
		nanos := slack.Nanoseconds()
		if i == sysmon {
			nanos = sysmonSlack.Nanoseconds()
		}
		_ = os.WriteFile("/proc/"+tid+"/timerslack_ns", []byte(fmt.Sprint(nanos)), 0)
	}
}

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
		setTimerSlack(max(pollerSlack, usualSlack))
	default:
		setTimerSlack(usualSlack)
		runtime.SetDefaultGOMAXPROCS()
	}
	p.single = single
}
