// Package waits tells from its stack what a thread that is off the CPU waits for.
package waits

import (
	"slices"
	"strings"

	"jtop/internal/known"
	"jtop/internal/profile"
)

const (
	// RequestDepth is how many frames outside the JDK show that a thread is deep in some piece of work. A loop that
	// waits for work has far fewer, with all the wrappers that a framework puts around it.
	RequestDepth = 20
	// callDepth is how many show that a wait is part of a call, and not all that the thread is there for.
	callDepth = 4
)

// jdkWaits names the JDK's ways to wait, by how a method's name begins. The first entry that fits any frame holds.
var jdkWaits = []struct {
	on      profile.WaitReason
	methods []string
}{
	{profile.OnNothing, []string{
		"java.util.concurrent.ThreadPoolExecutor.getTask", "java.util.concurrent.ForkJoinPool.awaitWork", "java.util.TimerThread.",
		"java.lang.ref.ReferenceQueue.remove", "sun.nio.ch.SelectorImpl.", "sun.nio.ch.EPoll.wait", "sun.nio.ch.EPollPort",
		"java.net.ServerSocket.", "sun.nio.ch.ServerSocket", "java.net.DatagramSocket.receive", "sun.nio.ch.DatagramChannelImpl.",
		"sun.nio.fs.AbstractWatchService.", "sun.nio.fs.LinuxWatchService", "java.lang.ProcessHandleImpl", "java.lang.Thread.join",
		"jdk.internal.vm.Continuation.run", "java.util.concurrent.ThreadPoolExecutor.awaitTermination",
	}},
	{profile.OnPool, []string{
		"java.util.concurrent.Semaphore.", "java.util.concurrent.ArrayBlockingQueue.put", "java.util.concurrent.LinkedBlockingQueue.put",
		"java.util.concurrent.LinkedBlockingDeque.put",
	}},
	{profile.OnSocket, []string{
		"java.net.SocketInputStream.", "java.net.SocketOutputStream.", "java.net.Socket.connect", "sun.nio.ch.NioSocketImpl.",
		"sun.nio.ch.SocketChannelImpl.", "java.net.Inet4AddressImpl.", "java.net.Inet6AddressImpl.",
		"jdk.internal.net.http.HttpClientImpl.send",
	}},
	{profile.OnFile, []string{
		"java.io.FileInputStream.", "java.io.FileOutputStream.", "java.io.RandomAccessFile.", "java.io.FileDescriptor.sync",
		"java.io.UnixFileSystem.", "sun.nio.ch.FileChannelImpl.", "sun.nio.fs.UnixNativeDispatcher.", "java.nio.MappedByteBuffer.force",
	}},
	{profile.OnFuture, []string{
		"java.util.concurrent.FutureTask.awaitDone", "java.util.concurrent.CompletableFuture.waitingGet",
		"java.util.concurrent.CompletableFuture.timedGet", "java.util.concurrent.ForkJoinTask.get", "java.util.concurrent.ForkJoinTask.join",
		"java.lang.ProcessImpl.waitFor", "java.lang.UNIXProcess.waitFor",
	}},
	{profile.OnTimer, []string{"java.lang.Thread.sleep"}},
}

// The words by which programs of all kinds name the taking of something from a pool.
var (
	borrowVerbs = []string{"borrow", "acquire", "lease", "checkout", "obtain", "getconnection", "takeconnection"}
	takeVerbs   = []string{"get", "take", "poll", "allocate", "claim", "request", "with", "use"}
	threadWords = []string{"Thread", "Worker", "Executor", "Task", "Job", "Runner", "Queue"}
)

// ReasonOf tells from its stack, innermost first, what a thread in the given state waits for.
func ReasonOf(a *profile.Application, stack []profile.Call, state profile.State, worker bool) profile.WaitReason {
	if state <= profile.Queued {
		return ""
	}
	means, callers := splitWait(stack)
	on := jdkWait(means)
	switch {
	case len(means)+len(callers) == 0 && state != profile.Blocked:
		return ""
	case on == profile.OnNothing || on == profile.OnPool || on == profile.OnTimer:
		return on
	case state == profile.Blocked && !calls(means, "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject."):
		return profile.OnLock
	case on == profile.OnSocket || on == profile.OnFile:
		// A library's own reader, such as a message broker's client has, waits for whatever may come.
		if len(callers) < RequestDepth && !slices.ContainsFunc(callers, a.Owns) {
			return profile.OnNothing
		}
		return on
	case state == profile.Idle:
		return nativeWait(callers)
	}
	return signalWait(on, means, callers, worker)
}

// Listens reports whether a thread that reads from something to which it has put no question is only there for
// whatever may come, such as a client's next request. Deep in some work, it waits for the rest of a message.
func Listens(stack []profile.Call) bool {
	means, callers := splitWait(stack)
	reads := slices.ContainsFunc(means, func(m profile.Method) bool { return strings.Contains(m.Name, ".read") })
	return reads && len(callers) < RequestDepth && !calls(means, "sun.net.www.")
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

func calls(methods []profile.Method, prefixes ...string) bool {
	return slices.ContainsFunc(methods, func(m profile.Method) bool { return known.HasAnyPrefix(m.Name, prefixes) })
}

func jdkWait(means []profile.Method) profile.WaitReason {
	for _, wait := range jdkWaits {
		if calls(means, wait.methods...) {
			return wait.on
		}
	}
	return ""
}

// nativeWait judges a thread that sleeps in native code. Of that, only an event loop can be recognised.
func nativeWait(callers []profile.Method) profile.WaitReason {
	if len(callers) > 0 {
		if _, name := classAndName(callers[0]); containsAny(name, "poll", "select", "accept", "wait") {
			return profile.OnNothing
		}
	}
	return ""
}

// signalWait judges a thread that waits for another to wake it. One that has no work and one that needs a
// connection do that with the same queues and conditions, so only the callers tell them apart.
func signalWait(on profile.WaitReason, means, callers []profile.Method, worker bool) profile.WaitReason {
	near := callers[:min(len(callers), callDepth)]
	latch := calls(means, "java.util.concurrent.CountDownLatch.")
	switch {
	case slices.ContainsFunc(near, borrows):
		return profile.OnPool
	case !worker:
		return profile.OnNothing // main, or a thread that keeps a server alive
	case on == profile.OnFuture, latch && len(callers) > callDepth, slices.ContainsFunc(near, awaitsResult):
		return profile.OnFuture
	case len(callers) < RequestDepth:
		return profile.OnNothing
	case calls(means, "java.util.concurrent.ArrayBlockingQueue.", "java.util.concurrent.LinkedBlocking"):
		return profile.OnPool
	}
	return profile.OnFuture
}

// classAndName returns a method's class without its package, and its name in lower case.
func classAndName(method profile.Method) (class, name string) {
	class = known.Qualifier(method.Name, "")
	return class[strings.LastIndexByte(class, '.')+1:], strings.ToLower(strings.TrimPrefix(method.Name[len(class):], "."))
}

func borrows(method profile.Method) bool {
	class, name := classAndName(method)
	if containsAny(name, "task", "work", "job", "message") {
		return false
	}
	return known.HasAnyPrefix(name, borrowVerbs) ||
		strings.Contains(class, "Pool") && !containsAny(class, threadWords...) && known.HasAnyPrefix(name, takeVerbs)
}

func awaitsResult(method profile.Method) bool {
	class, name := classAndName(method)
	return containsAny(class, "Future", "Promise") && known.HasAnyPrefix(name, []string{"get", "await", "join", "sync", "blocking"})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
