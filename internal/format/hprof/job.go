package hprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// job spreads an analysis over the cores, and reports how far it is.
type job struct {
	ctx      context.Context
	stage    atomic.Pointer[stage]
	ended    chan struct{}
	reporter sync.WaitGroup
}

type stage struct {
	name  string
	total int64 // 0 if unknown
	done  atomic.Int64
}

// stride is the number of steps that a long loop takes between two calls of advance.
const stride = 1 << 16

func startJob(ctx context.Context, progress func(string)) *job {
	j := &job{ctx: ctx, ended: make(chan struct{})}
	j.begin("opening", 0)
	j.reporter.Go(func() {
		for {
			select {
			case <-j.ended:
				return
			case <-time.After(200 * time.Millisecond):
				progress(j.stage.Load().String())
			}
		}
	})
	return j
}

func (s *stage) String() string {
	if s.total == 0 {
		return s.name
	}
	return fmt.Sprintf("%s, %d%%", s.name, min(100, 100*s.done.Load()/s.total))
}

func (j *job) end() {
	close(j.ended)
	j.reporter.Wait()
}

func (j *job) begin(name string, total int) { j.stage.Store(&stage{name: name, total: int64(total)}) }

// advance counts work as done, and fails if the job is to stop.
func (j *job) advance(steps int) error {
	j.stage.Load().done.Add(int64(steps))
	return j.ctx.Err()
}

// together runs tasks side by side, and returns the first one's error.
func (j *job) together(tasks ...func() error) error {
	errs := make([]error, len(tasks))
	var running sync.WaitGroup
	for i, task := range tasks {
		running.Go(func() { errs[i] = survive(task) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

// each calls do for every number below count, on all cores, and roughly in order.
func (j *job) each(count int, do func(i int) error) error {
	var next atomic.Int64
	work := func() error {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			if err := cmp.Or(do(i), j.ctx.Err()); err != nil {
				return err
			}
		}
		return nil
	}
	return j.together(slices.Repeat([]func() error{work}, runtime.GOMAXPROCS(0))...)
}

// survive turns a fault in a mapped file into an error.
func survive(task func() error) (err error) {
	debug.SetPanicOnFault(true)
	defer func() {
		switch problem := recover(); problem.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("the file shrank while it was read, or a disk failed or filled up: try again")
		default:
			panic(problem)
		}
	}()
	return task()
}
