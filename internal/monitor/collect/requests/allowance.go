package requests

import (
	"time"

	"jtop/internal/monitor/cputime"
)

// shares are those of one core that each kind of look may take.
var shares = struct{ names, quick, stacks float64 }{0.012, 0.004, 0.01}

// allowance is a share of one core for one kind of look, of which two seconds' worth can be saved up.
type allowance struct {
	share  float64
	credit time.Duration
}

func newAllowance(share float64) allowance {
	a := allowance{share: share}
	a.credit = a.most()
	return a
}

func (a *allowance) most() time.Duration { return time.Duration(a.share * float64(2*time.Second)) }

func (a *allowance) earn(passed time.Duration) {
	a.credit = min(a.credit+time.Duration(a.share*float64(passed)), a.most())
}

func (a *allowance) isAmple() bool { return a.credit > a.most()/2 }

// spend forgives the first look at a stack, which has to read the JVM's code.
func (a *allowance) spend(work func()) { a.credit -= min(cputime.Of(work), time.Millisecond) }
