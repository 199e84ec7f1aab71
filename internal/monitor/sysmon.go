package monitor

import (
	"fmt"
	"os"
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
