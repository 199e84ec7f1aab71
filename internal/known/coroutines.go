package known

const kotlinx = "kotlinx.coroutines."

// Coroutine says how to read the objects of kotlinx.coroutines, from 1.7 on. Paths are as for an Executor.
var Coroutine = struct {
	Package string
	// A Suspension is a coroutine's wait. It goes on while its State is of one of the classes Pending.
	Suspensions, State, Pending, Innermost []string
	// A Scope is a call such as withContext, whose Caller waits while its State is of one of the classes Running.
	Scopes, Running []string
	// A Frame is a call of a suspending function, and Label counts its suspension points from 1.
	Frame, Label string
	Caller       []string
	// Dispatched wraps a caller, which is its field Undispatched.
	Dispatched, Undispatched string
	// Metadata is the annotation of a frame's class. Guard is how the name of the local begins that withLock unlocks.
	Metadata, Guard string
	// A Context is a list by Rest, one of whose elements may have the Name.
	Context, Element, Rest, Named, Name string
	// A waiter's place in a queue is in the low bits of Cell, in the segment with the id Segment.
	Cell, Segment []string
	// Waiters leads from a segment to its cells, and Mutex from one of those to its lock.
	Waiters    []string
	Mutex      string
	MutexClass string
}{
	Package:     "kotlinx.coroutines",
	Suspensions: []string{kotlinx + "CancellableContinuationImpl", kotlinx + "JobSupport$AwaitContinuation"},
	State:       []string{"_state$volatile", "_state"},
	Pending: []string{
		kotlinx + "Active", kotlinx + "internal.Segment", kotlinx + "CancelHandler", kotlinx + "CancelHandler$UserSupplied",
		kotlinx + "DisposeOnCancel", kotlinx + "CancelFutureOnCancel", kotlinx + "AwaitAll$DisposeHandlersOnCancel",
		kotlinx + "selects.SelectImplementation",
	},
	Innermost: []string{"delegate.continuation", "delegate", "uCont"},
	Scopes: []string{
		kotlinx + "internal.ScopeCoroutine", kotlinx + "DispatchedCoroutine", kotlinx + "UndispatchedCoroutine",
		kotlinx + "TimeoutCoroutine", kotlinx + "SupervisorCoroutine",
	},
	Running: []string{kotlinx + "Empty", kotlinx + "JobNode", kotlinx + "NodeList", kotlinx + "JobSupport$Finishing"},
	Frame:   "kotlin.coroutines.jvm.internal.BaseContinuationImpl", Label: "label",
	Caller: []string{"completion", "uCont"}, Dispatched: kotlinx + "internal.DispatchedContinuation", Undispatched: "continuation",
	Metadata: "Lkotlin/coroutines/jvm/internal/DebugMetadata;", Guard: "$this$withLock",
	Context: "context", Element: "element", Rest: "left", Named: kotlinx + "CoroutineName", Name: "name",
	Cell: []string{"_decisionAndIndex$volatile", "_decisionAndIndex"}, Segment: []string{"id"},
	Waiters: []string{"acquirers$volatile.array", "acquirers.array"}, Mutex: "this$0", MutexClass: kotlinx + "sync.Mutex",
}

// Pipeline is Ktor's stand-in for a caller. It keeps the real ones in an array, with the innermost at Last.
var Pipeline = struct{ Class, Callers, Last string }{
	"io.ktor.util.pipeline.SuspendFunctionGun$continuation$1", "this$0.suspensions", "this$0.lastSuspensionIndex",
}

// The names of a coroutine's innermost frame. The library's functions leave no frame of their own.
const (
	InMutex     = kotlinx + "sync.Mutex.lock"
	InSemaphore = kotlinx + "sync.Semaphore.acquire"
	InChannel   = kotlinx + "channels.Channel.sendOrReceive"
	InDelay     = kotlinx + "delay"
	InScope     = kotlinx + "coroutineScope"
	InCallback  = kotlinx + "suspendCancellableCoroutine"
)

// CoroutineWaits name a wait by the class of what a Path leads to from the suspension's state.
var CoroutineWaits = []struct{ Path, Class, Frame string }{
	{"", kotlinx + "sync.SemaphoreSegment", InSemaphore},
	{"", kotlinx + "channels.ChannelSegment", InChannel},
	{"", kotlinx + "selects.SelectImplementation", kotlinx + "selects.select"},
	{"", kotlinx + "AwaitAll$DisposeHandlersOnCancel", kotlinx + "awaitAll"},
	{"future.callable.task", kotlinx + "ResumeUndispatchedRunnable", InDelay},
	{"handle", kotlinx + "EventLoopImplBase$DelayedResumeTask", InDelay},
	{"handle", kotlinx + "ResumeOnCompletion", kotlinx + "Job.join"},
	{"handle", kotlinx + "ResumeAwaitOnCompletion", kotlinx + "Deferred.await"},
}
