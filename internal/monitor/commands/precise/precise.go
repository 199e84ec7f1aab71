// Package precise has the JVM compile its hot code again, with debug info at every instruction.
package precise

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"jtop/internal/jvm/hotspot"
	"jtop/internal/monitor/agentlink"
	"jtop/internal/monitor/collect"
	"jtop/internal/monitor/commands/command"
	"jtop/internal/monitor/events"
	"jtop/internal/monitor/store"
	"jtop/internal/profile"
	"jtop/internal/profile/history"
	"jtop/internal/text"
)

const (
	// Code that was hidden behind hotter code, or inlined into it, can turn up only in a later round.
	preciseRounds = 3
	// Compilation has settled when a second brings twice the usual number of methods, plus this many or
	// a tenth of the busiest second's.
	settledCompilations = 5
	settlePatience      = 30 * time.Second
	// inertClass has no code that anything runs.
	inertClass = "java.lang.Void"
)

// Mode is what the command precise works with.
type Mode struct {
	VM     *hotspot.VM
	Store  *store.Store
	Link   *agentlink.Link
	Events *events.Registry
}

// Cost says what Run does to the JVM.
func (m Mode) Cost([]string) string {
	discarded := "the compiled code of the hot classes"
	if m.VM.FirstRetransformDiscardsAll() {
		discarded = "ALL its compiled code (the first time; later only that of the hot classes)"
	}
	return strings.TrimSpace(fmt.Sprintf("JDK %v will pause briefly and discard %s, and the application will be "+
		"slower until that is compiled again. %s", m.VM.Version, discarded, m.Link.Cost()))
}

// recompilation is one run of the command.
type recompilation struct {
	mode     Mode
	session  *agentlink.Session
	progress func(string)
	done     map[string]bool // classes that have been retransformed
	usual    int64           // methods compiled in a second before any code was discarded: some programs never stop
	spared   []string        // methods whose classes were left alone
}

// Run is the command precise.
func (m Mode) Run(ctx context.Context, call *command.Call) error {
	session, err := m.Link.Attach(ctx)
	if err != nil {
		return err
	}
	return session.WithReports(ctx, func() error { return m.withSamples(ctx, session, call) })
}

func (m Mode) withSamples(ctx context.Context, session *agentlink.Session, call *command.Call) error {
	if slices.Contains(m.Store.Current().Status.Events, profile.CPU) {
		return m.recompile(ctx, session, call)
	}
	// Only samples show what is hot. Nobody asked for these, so they go unless there is history to lose.
	untouched := len(m.Store.Current().RecordedEvents()) == 0 && len(m.Store.Current().Status.Events) == 0
	if err := m.Events.Start(ctx, profile.CPU, collect.Rate{}); err != nil {
		return fmt.Errorf("find the hot code: %w", err)
	}
	defer func() {
		m.Events.Stop(profile.CPU)
		if untouched {
			m.Store.Forget()
		}
	}()
	return m.recompile(ctx, session, call)
}

func (m Mode) recompile(ctx context.Context, session *agentlink.Session, call *command.Call) error {
	c := &recompilation{mode: m, session: session, progress: call.Progress, done: map[string]bool{}}
	before := session.Compilations.Load()
	// Where all code goes anyway, it is best that no class with a running method is the cause: see spareLoops.
	tryInert := m.VM.FirstRetransformDiscardsAll()
	for range preciseRounds {
		classes, err := c.findClasses(ctx)
		if err != nil {
			return err
		}
		if tryInert && len(classes)+len(c.spared) > 0 {
			classes, tryInert = []string{inertClass}, false
		}
		if len(classes) == 0 {
			break
		}
		if err := c.discard(ctx, classes); err != nil {
			return err
		}
	}
	m.Store.Update(func(r *history.Recorder) { r.Status.Precise = r.Status.Mode == profile.Attached })
	return c.report(call.Out, session.Compilations.Load()-before)
}

// findClasses watches the JVM for a while, and returns the classes whose approximate code is hot.
func (c *recompilation) findClasses(ctx context.Context) ([]string, error) {
	c.progress("looking for hot code with approximate lines")
	hot, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	classes := hot.approximateClasses()
	c.spareLoops(classes, c.mode.runningLoops(hot.endlessMethods()))
	maps.DeleteFunc(classes, func(class string, _ bool) bool { return c.done[class] })
	return slices.Sorted(maps.Keys(classes)), nil
}

// observe also takes in the moment that is open now. Settling has outlasted its start.
func (c *recompilation) observe(ctx context.Context) (*hotCode, error) {
	from := c.mode.Store.Second()
	compiled, err := c.countForASecond(ctx)
	if err != nil {
		return nil, err
	}
	if len(c.done) == 0 {
		c.usual = compiled
	}
	recording := c.mode.Store.Current()
	return findHotCode(recording, profile.Query{Event: profile.CPU, From: from, To: recording.End()}), nil
}

// spareLoops takes out the classes of hot loops that may never end. A running method of a retransformed class
// is not compiled again, so such a loop would stay in the interpreter. A class that the loop has inlined
// discards its code just as well.
func (c *recompilation) spareLoops(classes map[string]bool, loops map[profile.Method][]string) {
	approximate, risky := maps.Clone(classes), map[string]bool{}
	for method := range loops {
		risky[classOf(method)] = true
		delete(classes, classOf(method))
	}
	c.spared = nil
	for method, inlined := range loops {
		if !approximate[classOf(method)] {
			continue
		}
		inlined = slices.DeleteFunc(inlined, func(class string) bool { return risky[class] || isGenerated(class) })
		if len(inlined) == 0 {
			c.spared = append(c.spared, method.Name)
			continue
		}
		// Less other code depends on a class of the application than on one of the JDK.
		own := slices.IndexFunc(inlined, func(class string) bool { return !strings.HasPrefix(class, "java.") })
		classes[inlined[max(own, 0)]] = true
	}
}

// runningLoops returns those of the methods that were compiled in mid-loop, each with the classes whose
// methods are in that code.
func (m Mode) runningLoops(methods map[profile.Method]bool) map[profile.Method][]string {
	loops := map[profile.Method][]string{}
	code, err := m.VM.Code()
	if err != nil || len(methods) == 0 {
		return loops
	}
	for entry := range code.CompiledEntries() {
		if !entry.OSR {
			continue
		}
		if method, err := code.Method(entry.Method); err == nil && methods[method.Method] {
			loops[method.Method] = append(loops[method.Method], classOf(method.Method))
			for _, inlined := range code.Dependencies(entry) {
				loops[method.Method] = append(loops[method.Method], classOf(inlined.Method))
			}
		}
	}
	return loops
}

func (c *recompilation) discard(ctx context.Context, classes []string) error {
	if _, err := c.session.Agent.Retransform(ctx, classes); err != nil {
		return err
	}
	for _, class := range classes {
		c.done[class] = true
	}
	return c.settle(ctx)
}

func (c *recompilation) settle(ctx context.Context) error {
	c.progress("waiting for compilation to settle")
	var busiest int64
	for began := time.Now(); time.Since(began) < settlePatience; {
		compiled, err := c.countForASecond(ctx)
		if err != nil {
			return err
		}
		busiest = max(busiest, compiled)
		if compiled <= 2*c.usual+max(settledCompilations, busiest/10) {
			return nil
		}
	}
	c.progress("the JVM is still compiling")
	return nil
}

// countForASecond returns how many methods the JVM compiles in the next second.
func (c *recompilation) countForASecond(ctx context.Context) (int64, error) {
	before := c.session.Compilations.Load()
	select {
	case <-time.After(time.Second):
		return c.session.Compilations.Load() - before, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-c.session.Agent.Done():
		return 0, c.session.Agent.Err()
	}
}

func (c *recompilation) report(out io.Writer, compiled int64) error {
	report := fmt.Sprintf("precise: %d methods were compiled with full debug info\n", compiled)
	if len(c.done) == 0 {
		report = "precise: no hot code was compiled again\n"
	}
	for _, method := range c.spared {
		report += fmt.Sprintf("the class of %s stays approximate: its running loop would be left in the interpreter\n", text.Clean(method))
	}
	_, err := io.WriteString(out, report)
	return err
}
