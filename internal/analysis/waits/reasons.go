// Package waits tells from its stack what a thread that is off the CPU waits for, and who depends on it.
package waits

import (
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

// RequestDepth is how many frames outside the JDK show that a thread is deep in some piece of work. A loop that
// waits for work has far fewer, with all the wrappers that a framework puts around it.
const RequestDepth = 20

const concurrent = "java.util.concurrent."

// The JDK's ways to wait, by how a method's name begins.
var (
	forRoom = []string{
		concurrent + "ArrayBlockingQueue.put", concurrent + "LinkedBlockingQueue.put", concurrent + "LinkedBlockingDeque.put",
		concurrent + "ArrayBlockingQueue.offer", concurrent + "LinkedBlockingQueue.offer", concurrent + "SynchronousQueue.put",
	}
	forItem = []string{
		concurrent + "ArrayBlockingQueue.", concurrent + "LinkedBlocking", concurrent + "SynchronousQueue", concurrent + "LinkedTransferQueue.",
		concurrent + "PriorityBlockingQueue.", concurrent + "DelayQueue.",
	}
	forPermit = []string{concurrent + "Semaphore."}
	atSocket  = []string{
		"java.net.SocketInputStream.", "java.net.SocketOutputStream.", "java.net.Socket.connect", "sun.nio.ch.NioSocketImpl.",
		"sun.nio.ch.SocketChannelImpl.", "java.net.Inet4AddressImpl.", "java.net.Inet6AddressImpl.", "jdk.internal.net.http.HttpClientImpl.send",
	}
	forAnything = []string{"sun.nio.ch.SelectorImpl.", "sun.nio.ch.EPoll.wait", "java.net.DatagramSocket.receive", "sun.nio.ch.DatagramChannelImpl."}
	atFile      = []string{
		"java.io.FileInputStream.", "java.io.FileOutputStream.", "java.io.RandomAccessFile.", "java.io.FileDescriptor.sync",
		"java.io.UnixFileSystem.", "sun.nio.ch.FileChannelImpl.", "sun.nio.fs.UnixNativeDispatcher.", "java.nio.MappedByteBuffer.force",
	}
	forChild  = []string{"java.lang.ProcessImpl.waitFor", "java.lang.UNIXProcess.waitFor"}
	forResult = []string{
		concurrent + "FutureTask.awaitDone", concurrent + "CompletableFuture.waitingGet", concurrent + "CompletableFuture.timedGet",
		concurrent + "ForkJoinTask.get", concurrent + "ForkJoinTask.join", concurrent + "ForkJoinTask.awaitDone", concurrent + "ForkJoinTask.invoke",
		concurrent + "ExecutorCompletionService.", concurrent + "StructuredTaskScope",
	}
	forOthers = []string{
		"java.lang.Thread.join", concurrent + "CountDownLatch.", concurrent + "CyclicBarrier.", concurrent + "Phaser.",
		concurrent + "ThreadPoolExecutor.awaitTermination", concurrent + "ThreadPerTaskExecutor.awaitTermination",
	}
	forTime     = []string{"java.lang.Thread.sleep"}
	atCondition = []string{concurrent + "locks.AbstractQueuedSynchronizer$ConditionObject.", concurrent + "locks.AbstractQueuedLongSynchronizer$ConditionObject."}
)

// DutyOf says who depends on a thread with a stack.
func DutyOf(stack []profile.Call) (duty known.Duty) {
	for _, call := range stack {
		duty = max(duty, known.DutyOf(call.Name))
	}
	return duty
}

// wait is a stack, taken apart.
type wait struct {
	means   []profile.Method // the JDK's frames at its top
	callers []profile.Method // all frames outside the JDK
	own     bool             // the application's code is among them
	duty    known.Duty
}

func (w *wait) in(ways []string) bool { return calls(w.means, ways) }

// serves reports whether the thread is in the middle of some client's work, where no wait is for more work.
func (w *wait) serves() bool {
	return w.duty == known.Request || w.duty == known.EventLoop && w.own || len(w.callers) >= RequestDepth
}

// ReasonOf tells from its stack, innermost first, what a thread in the given state waits for.
func ReasonOf(a *profile.Application, stack []profile.Call, state profile.State, worker bool) profile.WaitReason {
	if state <= profile.Queued {
		return ""
	}
	w := wait{duty: DutyOf(stack)}
	w.means, w.callers = splitWait(stack)
	w.own = slices.ContainsFunc(w.callers, a.Owns)
	switch {
	case len(w.means)+len(w.callers) == 0 && state != profile.Blocked:
		return ""
	case isBetweenTasks(a, stack):
		return profile.OnNothing
	case w.in(forPermit), w.in(forRoom) && (state != profile.Blocked || w.in(atCondition)):
		return profile.OnPool
	case state == profile.Blocked && !w.in(atCondition):
		return profile.OnLock
	case w.in(atSocket):
		return w.ifAskedFor(profile.OnSocket)
	case w.in(atFile):
		return w.ifAskedFor(profile.OnFile)
	case PoolOf(stack) != nil && state != profile.Idle:
		return profile.OnPool
	case w.in(forTime):
		return profile.OnTimer
	case w.in(forAnything) && w.serves() && w.own:
		return profile.OnSocket
	case w.in(forAnything):
		return profile.OnNothing
	case state == profile.Idle:
		return ""
	}
	return w.signal(worker)
}

// isBetweenTasks reports whether a worker waits for work, with none of the application's code further in.
func isBetweenTasks(a *profile.Application, stack []profile.Call) bool {
	for _, call := range stack {
		switch {
		case known.AwaitsWork(call.Name):
			return true
		case a.Owns(call.Method):
			return false
		}
	}
	return false
}

// ifAskedFor excepts a library's own reader, such as a message broker's client has, which waits for whatever may come.
func (w *wait) ifAskedFor(on profile.WaitReason) profile.WaitReason {
	if !w.own && !w.serves() {
		return profile.OnNothing
	}
	return on
}

// signal serves a thread that waits for another to wake it. A consumer without work and a request that needs a
// connection do that with the same queues and conditions, so only the thread's duty tells them apart.
func (w *wait) signal(worker bool) profile.WaitReason {
	switch {
	case w.in(forChild), w.in(forResult) && (worker || w.duty > known.OwnLoop):
		return profile.OnFuture
	case w.serves() && w.in(forItem):
		return profile.OnPool
	case w.serves(), w.duty == known.Task && w.own && w.in(forOthers):
		return profile.OnFuture
	}
	return profile.OnNothing // such as main, while it keeps a server alive
}

// Listens reports whether a thread that reads from something to which it has put no question is only there for
// whatever may come, such as a client's next request. Deep in some work, it waits for the rest of a message.
func Listens(stack []profile.Call) bool {
	w := wait{duty: DutyOf(stack)}
	w.means, w.callers = splitWait(stack)
	reads := slices.ContainsFunc(w.means, func(m profile.Method) bool { return strings.Contains(m.Name, ".read") })
	return reads && !w.serves() && !w.in([]string{"sun.net.www."})
}

// splitWait returns the JDK's frames at the top of a stack, and all the frames outside the JDK.
func splitWait(stack []profile.Call) (means, callers []profile.Method) {
	for _, call := range stack {
		switch {
		case !profile.IsJava(call.Method):
		case !call.InJDK():
			callers = append(callers, call.Method)
		case len(callers) == 0:
			means = append(means, call.Method)
		}
	}
	return means, callers
}

func calls(methods []profile.Method, prefixes []string) bool {
	return slices.ContainsFunc(methods, func(m profile.Method) bool { return known.HasAnyPrefix(m.Name, prefixes) })
}
