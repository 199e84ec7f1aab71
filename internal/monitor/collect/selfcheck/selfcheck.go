// Package selfcheck tests jtop's reading of a JVM against what must be true of any JVM, so that one which jtop
// does not know gives a warning and not wrong answers.
package selfcheck

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/jvm/proc"
	"jtop/internal/monitor/stacks"
	"jtop/internal/profile"
)

// Part is something that jtop reads, by the name that messages give it.
type Part string

// The parts.
const (
	Stacks  Part = "Java stacks"
	Threads Part = "thread names and states"
	Heap    Part = "heap figures"
)

// Doubt is a part that cannot be trusted.
type Doubt struct {
	Part   Part
	Reason error
}

func (d Doubt) String() string { return describe([]Doubt{d}) }

// describe names the parts first, as a narrow screen shows only the start.
func describe(doubts []Doubt) string {
	if len(doubts) == 0 {
		return ""
	}
	var parts, reasons []string
	for _, doubt := range doubts {
		parts, reasons = append(parts, string(doubt.Part)), append(reasons, doubt.Reason.Error())
	}
	return fmt.Sprintf("%s cannot be trusted (%s): a newer jtop may know this JVM", strings.Join(parts, ", "), strings.Join(reasons, "; "))
}

const (
	// threadsAtEachEnd is how many are read. The JVM's own come first in its list, or on JDK 8 and 11 last.
	threadsAtEachEnd = 8
	// startAllowance is the age by which a JVM that does not say is taken to have started.
	startAllowance = 10 * time.Second
)

type checker struct {
	process *proc.Process
	vm      *hotspot.VM
	walker  *stacks.Walker
	// started is false while the JVM may still lack what every JVM has.
	started bool
}

// Run reads a few threads, stacks and compiled methods, which takes some milliseconds. It does nothing to the JVM.
func Run(process *proc.Process, vm *hotspot.VM, walker *stacks.Walker) (doubts []Doubt) {
	c := checker{process, vm, walker, vm.Initialized() || time.Since(process.Started()) > startAllowance}
	for _, part := range []struct {
		Part
		check func() error
	}{{Stacks, c.stacks}, {Threads, c.threads}, {Heap, c.heap}} {
		// What jtop has wrong stays wrong, unlike a read that the JVM got in the way of.
		const attempts = 3
		err := part.check()
		for attempt := 1; attempt < attempts && err != nil; attempt++ {
			err = part.check()
		}
		if err != nil {
			doubts = append(doubts, Doubt{part.Part, err})
		}
	}
	if process.Dying() {
		return nil
	}
	return doubts
}

// someThreads reads the list again if a thread starts or ends meanwhile.
func (c *checker) someThreads() (addresses []uint64, err error) {
	list, err := c.vm.ThreadList()
	if err != nil {
		return nil, err
	}
	for range 10 {
		addresses, err = list.Addresses()
		if err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if len(addresses) > 2*threadsAtEachEnd {
		addresses = slices.Delete(addresses, threadsAtEachEnd, len(addresses)-threadsAtEachEnd)
	}
	return addresses, nil
}

func (c *checker) stacks() error {
	if err := c.vm.CheckCode(); err != nil {
		return err
	}
	// A list that cannot be read is the threads' doubt, as samples do without it.
	threads, _ := c.someThreads()
	var tally hotspot.Tally
	anyRuns := false
	for _, thread := range threads {
		stack := c.walker.OfBlocked(thread)
		if stack == nil {
			continue
		}
		root := stack.Calls[len(stack.Calls)-1]
		anyRuns = anyRuns || strings.HasSuffix(root.Name, ".run")
		if gap := profile.Gap(root.Name); gap != profile.TooDeep && gap != profile.StackCut {
			tally.Add(checkStack(stack.Calls))
		} else {
			anyRuns = true // the user's --depth hides the root
		}
	}
	// The threads that handle references and finalizers wait in their run methods for most of any JVM's life.
	if err := tally.Err("stacks"); err != nil || anyRuns || !c.started || len(threads) == 0 {
		return err
	}
	return errors.New("no stack of a waiting thread leads to a run method")
}

func checkStack(calls []profile.Call) error {
	if root := calls[len(calls)-1]; root.Origin != profile.Java {
		return fmt.Errorf("they end at %s", root.Name)
	}
	for _, call := range calls {
		if call.Origin == profile.Java && !hotspot.PlausibleMethodName(call.Name) {
			return errors.New("a method has no plausible name")
		}
	}
	return nil
}

func (c *checker) threads() (err error) {
	if !c.vm.BetweenCollections(func() { err = c.readThreads() }) || errors.Is(err, hotspot.ErrStarting) && !c.started {
		return nil
	}
	return err
}

func (c *checker) readThreads() error {
	reader, err := c.vm.NewThreadReader()
	if err != nil {
		return err
	}
	addresses, err := c.someThreads()
	if err != nil {
		return fmt.Errorf("their list: %w", err)
	}
	status, _ := c.process.Status()
	var tally hotspot.Tally
	anyKnown, anyHalted := false, false
	for _, located := range reader.Locate(addresses) {
		thread, err := reader.Read(located.Address, hotspot.Thread{})
		// Only in jtop's own PID namespace are the JVM's ids of threads those of /proc.
		if _, missing := os.Stat(c.process.Path(fmt.Sprint("task/", located.InnerTID))); missing != nil && status.InnerPID == c.process.PID {
			err = cmp.Or(err, errors.New("the kernel knows no such thread"))
		}
		tally.Add(err)
		anyKnown = anyKnown || err == nil && thread.Role() == profile.JVMThread
		anyHalted = anyHalted || reader.Place(located.Address) == hotspot.Halted
	}
	if err := tally.Err("threads are misread"); err != nil || anyKnown && anyHalted || !c.started {
		return err
	}
	return errors.New("the JVM's own threads are not found waiting")
}

func (c *checker) heap() (err error) {
	if !c.started || !c.vm.BetweenCollections(func() { err = c.vm.CheckHeap() }) {
		return nil
	}
	return err
}
