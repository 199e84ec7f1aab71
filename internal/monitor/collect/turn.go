package collect

import "context"

// Turn is a lock that may be held while the JVM is awaited, since those who want it can give up.
type Turn chan struct{}

// NewTurn returns a turn that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Take does the work once no other is under way, unless the context ends first.
func (t Turn) Take(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Try does the work only if no other is under way.
func (t Turn) Try(work func()) (done bool) {
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		work()
		return true
	default:
		return false
	}
}
