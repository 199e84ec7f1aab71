package waits

import (
	"slices"

	"jtop/internal/known"
	"jtop/internal/profile"
)

func waitsIn(stack []profile.Call, ways []string) bool {
	means, _ := splitWait(stack)
	return calls(means, ways)
}

// PoolOf returns the library's pool in which a thread waits, or nil.
func PoolOf(stack []profile.Call) *known.Pool {
	const near = 6
	_, callers := splitWait(stack)
	for _, caller := range callers[:min(len(callers), near)] {
		if pool := known.PoolAt(caller.Name); pool != nil {
			return pool
		}
	}
	return nil
}

// AwaitsChild reports whether a thread waits for a child process to end.
func AwaitsChild(stack []profile.Call) bool { return waitsIn(stack, forChild) }

// AwaitsRoom reports whether a thread waits for room in a queue.
func AwaitsRoom(stack []profile.Call) bool {
	pool := PoolOf(stack)
	return waitsIn(stack, forRoom) || pool != nil && pool.Queue
}

// AwaitsItem reports whether a thread waits for something from a queue.
func AwaitsItem(stack []profile.Call) bool { return waitsIn(stack, forItem) && !AwaitsRoom(stack) }

// AwaitsPermit reports whether a thread waits at a semaphore.
func AwaitsPermit(stack []profile.Call) bool { return waitsIn(stack, forPermit) }

// AwaitsResult reports whether a thread waits for tasks or threads to finish, and not for a mere signal.
func AwaitsResult(stack []profile.Call) bool {
	return waitsIn(stack, forResult) || waitsIn(stack, forOthers)
}

// ReadsWithoutTimeout reports whether a thread is in a socket call that nothing but the other side will end.
func ReadsWithoutTimeout(stack []profile.Call) bool {
	return waitsIn(stack, atSocket) && !waitsIn(stack, []string{"sun.nio.ch.NioSocketImpl.timed", "jdk.internal.net.http."})
}

// InTransaction reports whether the application's code runs inside a framework's call that keeps a connection for it.
func InTransaction(stack []profile.Call, application *profile.Application) bool {
	own := slices.IndexFunc(stack, func(call profile.Call) bool { return application.Owns(call.Method) })
	return own >= 0 && slices.ContainsFunc(stack[own:], func(call profile.Call) bool { return known.KeepsConnection(call.Name) })
}
