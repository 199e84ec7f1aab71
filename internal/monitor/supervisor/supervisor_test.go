package supervisor

import (
	"context"
	"strings"
	"testing"
	"time"

	"jtop/internal/monitor/store"
	"jtop/internal/profile/history"
)

// fake does at each tick what the test has set.
type fake struct {
	scope  *Scope
	tick   func()
	closed bool
}

func (f *fake) Tick(time.Time) { f.tick() }
func (f *fake) Close()         { f.closed = true }

func supervise(t *testing.T, tick func()) (*Supervisor, *Slot[*fake], *[]*fake) {
	s, built := New(store.New(history.MinBudget)), new([]*fake)
	slot := Add(s, "fakes", func(scope *Scope) *fake {
		*built = append(*built, &fake{scope: scope, tick: tick})
		return (*built)[len(*built)-1]
	})
	t.Cleanup(func() { s.Close(time.Minute) })
	return s, slot, built
}

func TestRestartsAfterAPanicAnywhere(t *testing.T) {
	s, slot, built := supervise(t, func() {})
	resumed := make(chan string, 2)
	s.Restarted = func(_ context.Context, name string) { resumed <- name }
	now := time.Now()
	for i, provoke := range []func(){
		func() { _ = slot.Do(func(*fake) error { panic("in a command") }) },
		func() { (*built)[1].scope.Go(func() { panic("in the background") }) },
	} {
		provoke()
		<-(*built)[i].scope.Life.Done()
		if err := slot.Do(func(*fake) error { return nil }); err == nil {
			t.Error("a collector that has panicked is still used")
		}
		now = now.Add(longestRestartPause)
		s.Tick(t.Context(), now)
		if name := <-resumed; name != "fakes" || len(*built) != i+2 || !(*built)[i].closed || slot.Do(func(*fake) error { return nil }) != nil {
			t.Fatalf("%s resumed, of %d collectors", name, len(*built))
		}
	}
	if problem := s.store.Current().Status.Problem; !strings.Contains(problem, "supervisor_test.go") || !strings.Contains(problem, "in the background") {
		t.Errorf("the problem is %q", problem)
	}
}

func TestRestartsEverMoreSeldom(t *testing.T) {
	s, _, built := supervise(t, func() { panic("always") })
	for second, began := 0, time.Now(); second < 60; second++ {
		s.Tick(t.Context(), began.Add(time.Duration(second)*time.Second))
	}
	if len(*built) != 7 { // at 0, 1, 2, 4, 8, 16 and 32 s
		t.Errorf("built %d collectors in a minute", len(*built))
	}
}

func TestAStuckCollectorHoldsUpNothing(t *testing.T) {
	release := make(chan struct{})
	s, _, _ := supervise(t, func() { <-release })
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	s.Tick(impatient, time.Now())
	s.Tick(t.Context(), time.Now())
	if problem := s.store.Current().Status.Problem; !strings.Contains(problem, "fakes are not current") {
		t.Errorf("the problem is %q", problem)
	}
	close(release)
	for s.store.Current().Status.Problem != "" {
		s.Tick(t.Context(), time.Now())
	}
}

func TestACollectorTicksWhileAnEarlierOneIsStuck(t *testing.T) {
	release := make(chan struct{})
	s, _, _ := supervise(t, func() { <-release })
	Add(s, "others", func(*Scope) *fake { return &fake{tick: func() { close(release) }} })
	s.Tick(t.Context(), time.Now())
	if problem := s.store.Current().Status.Problem; problem != "" {
		t.Errorf("the problem is %q", problem)
	}
}
