package monitor

import (
	"bytes"
	"context"
	"errors"
	"time"

	"jtop/internal/command"
	"jtop/internal/profile"
)

type threadWatch struct{ monitor *Monitor }

func newThreadWatch(m *Monitor) *threadWatch { return &threadWatch{monitor: m} }

func (w *threadWatch) tick(time.Time) {}

func (w *threadWatch) commands() command.Set { return nil }

func (w *threadWatch) close() {}

func (w *threadWatch) start(context.Context, profile.Event, Rate) error { return errors.ErrUnsupported }

func (w *threadWatch) stop(profile.Event) {}

// threadSample is what the sampler knows of the thread behind a sample.
type threadSample struct {
	tid        int      // in the JVM's PID namespace
	javaThread uint64   // the JVM's own Thread, which need not be a Java thread; 0 if there is none
	comm       [16]byte // the kernel's name
}

// identify names the thread behind a sample, and says whether the filter lets its samples through. It runs
// under the monitor's lock, for every sample, and must not allocate for a known thread.
func (w *threadWatch) identify(r *profile.Recorder, sample threadSample) (id profile.ThreadID, admitted bool) {
	name, _, _ := bytes.Cut(sample.comm[:], []byte{0})
	return r.Thread(profile.Thread{Name: string(name), TID: sample.tid}), true
}

// sampled is told of every CPU sample after it has been recorded, under the monitor's lock. The key's thread
// is the virtual thread if one was mounted.
func (w *threadWatch) sampled(_ *profile.Recorder, _ threadSample, _ profile.Key, _ int64) {}
