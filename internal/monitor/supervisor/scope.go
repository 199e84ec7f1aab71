package supervisor

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync"
)

// Scope is the life of some work. A panic within it is reported, and does not end jtop.
type Scope struct {
	// Life ends when jtop does, or when the collector that the scope belongs to has panicked.
	Life context.Context

	failed  func(*Panic)
	mu      sync.Mutex // keeps Go from adding a worker while wait is at its end
	workers sync.WaitGroup
}

// Go runs work in the background, unless Life has ended. The work must return soon after that.
func (s *Scope) Go(work func()) (started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Life.Err() != nil {
		return false
	}
	s.workers.Go(func() { _ = s.Guard(work) }) // Guard has reported it
	return true
}

// Guard runs work on the caller's goroutine, and returns a *Panic if it panics.
func (s *Scope) Guard(work func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			bug := &Panic{Value: value, Place: panicPlace()}
			s.failed(bug)
			err = bug
		}
	}()
	work()
	return nil
}

// wait may be called once Life has ended.
func (s *Scope) wait() {
	s.mu.Lock()
	s.mu.Unlock() //nolint:staticcheck // a barrier: every later Go finds that Life has ended
	s.workers.Wait()
}

// Panic is a bug in jtop that was caught.
type Panic struct {
	Value any
	Place string // file and line
}

func (p *Panic) Error() string { return fmt.Sprintf("a bug in jtop at %s: %.200v", p.Place, p.Value) }

// panicPlace must be called by the function that recovers.
func panicPlace() string {
	const ownFrames = 3
	var callers [16]uintptr
	for frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])]); ; {
		if frame, more := frames.Next(); strings.HasPrefix(frame.Function, "jtop/") || !more {
			return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line)
		}
	}
}
