package collect

import "context"

// Mutex is a lock that may be held while the JVM is awaited, since those who want it can give up.
type Mutex chan struct{}

// NewMutex returns one that is free.
func NewMutex() Mutex { return make(Mutex, 1) }

// Do does the work once no other is under way, unless the context ends first.
func (m Mutex) Do(ctx context.Context, work func() error) error {
	select {
	case m <- struct{}{}:
		defer func() { <-m }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryDo does the work only if no other is under way.
func (m Mutex) TryDo(work func()) (done bool) {
	select {
	case m <- struct{}{}:
		defer func() { <-m }()
		work()
		return true
	default:
		return false
	}
}
