package known

// Duty says who depends on a thread while it works.
type Duty uint8

// The duties, the least pressing first.
const (
	OwnLoop   Duty = iota // nobody that jtop knows of
	Task                  // the tasks that are queued behind this one
	Request               // a client
	EventLoop             // every connection of the loop
)

// duties go by how the name of a frame's method begins.
var duties = map[Duty][]string{
	Task: {
		"java.util.concurrent.ThreadPoolExecutor.runWorker", "java.util.concurrent.ForkJoinPool.runWorker", "java.util.TimerThread.mainLoop",
		"java.lang.VirtualThread.run", "java.lang.ref.Finalizer.runFinalizer",
		"org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker", "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.run",
		"org.jboss.threads.EnhancedQueueExecutor$ThreadBody.run", "io.netty.util.concurrent.DefaultEventExecutor.run",
		"kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.run", "akka.dispatch.Mailbox.run", "org.apache.pekko.dispatch.Mailbox.run",
	},
	Request: {
		"org.apache.catalina.connector.CoyoteAdapter.service", "org.apache.catalina.connector.CoyoteAdapter.asyncDispatch",
		"org.eclipse.jetty.server.Server.handle", "io.undertow.server.Connectors.executeRootHandler",
		"sun.net.httpserver.ServerImpl$Exchange$LinkHandler.handle", "io.grpc.stub.ServerCalls$", "org.glassfish.grizzly.http.server.HttpHandler",
		"io.helidon.webserver.http.HttpRouting", "kafka.server.KafkaApis.handle", "io.ktor.server.routing.Routing",
	},
	EventLoop: {
		"io.netty.channel.nio.NioEventLoop.run", "io.netty.channel.epoll.EpollEventLoop.run", "io.netty.channel.SingleThreadIoEventLoop.run",
		"org.xnio.nio.WorkerThread.run",
	},
}

// DutyOf returns what a method in its stack says of a thread.
func DutyOf(method string) Duty {
	for duty := EventLoop; duty > OwnLoop; duty-- {
		if HasAnyPrefix(method, duties[duty]) {
			return duty
		}
	}
	return OwnLoop
}

// awaitingWork are the methods in which a worker is between tasks.
var awaitingWork = []string{
	"java.util.concurrent.ThreadPoolExecutor.getTask", "java.util.concurrent.ForkJoinPool.awaitWork", "java.lang.ref.ReferenceQueue.remove",
	"java.lang.ProcessHandleImpl", "java.util.concurrent.DelayScheduler.", "jdk.internal.vm.Continuation.run",
	"java.net.ServerSocket.", "sun.nio.ch.ServerSocket", "sun.nio.ch.EPollPort",
	"sun.nio.fs.AbstractWatchService.", "sun.nio.fs.LinuxWatchService",
	"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll",
	"org.eclipse.jetty.util.thread.ReservedThreadExecutor$", "org.eclipse.jetty.io.ManagedSelector.select", "org.eclipse.jetty.io.ManagedSelector$SelectorProducer.select",
	"io.netty.channel.epoll.Native.epoll", "io.netty.channel.uring.Native.", "io.netty.util.concurrent.SingleThreadEventExecutor.takeTask",
	"kotlinx.coroutines.scheduling.CoroutineScheduler$Worker.park",
	"org.apache.kafka.clients.consumer.KafkaConsumer.poll",
}

// AwaitsWork reports whether a thread that waits in a method has nothing to do.
func AwaitsWork(method string) bool { return HasAnyPrefix(method, awaitingWork) }

// Executor says how to find a pool of threads from one of its workers. Each path is field names with dots between
// them. Where versions differ there are several, of which the first that leads anywhere holds.
type Executor struct {
	Class string   // of the worker, which is the Runnable of its thread
	Queue []string // from the worker
	Done  []string // from the worker to the number of tasks that it has finished
}

// WorkerOfThread leads from a java.lang.Thread to its Runnable.
var WorkerOfThread = []string{"holder.task.wrappedRunnable", "target.wrappedRunnable", "holder.task", "target"}

// Executors are those whose queues jtop reads.
var Executors = []Executor{
	{Class: "java.util.concurrent.ThreadPoolExecutor$Worker", Queue: []string{"this$0.workQueue"}, Done: []string{"completedTasks"}},
	{Class: "org.apache.tomcat.util.threads.ThreadPoolExecutor$Worker", Queue: []string{"this$0.workQueue"}, Done: []string{"completedTasks"}},
	{Class: "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner", Queue: []string{"this$0._jobs"}},
}

// ForkJoinQueues leads from a worker of a ForkJoinPool to the array of its pool's queues.
var ForkJoinQueues = []string{"pool.queues", "pool.workQueues"}

// QueueLength leads from a queue to its length.
var QueueLength = []string{"count.value", "count", "size", "_size.value"}

// FirstDue leads from a scheduled executor's queue to when its first task is due, by System.nanoTime.
const FirstDue = "queue.0.time"

// RequestClock says where a server's request has the time at which it began.
type RequestClock struct {
	Class         string
	Nanos, Millis []string // by System.nanoTime, and by System.currentTimeMillis
}

// RequestClocks are looked for among the objects in a request's frames.
var RequestClocks = []RequestClock{
	{Class: "org.apache.coyote.Request", Nanos: []string{"startTimeNanos"}, Millis: []string{"startTime"}},
	{Class: "org.eclipse.jetty.server.Request", Millis: []string{"_timeStamp"}},
	{Class: "org.eclipse.jetty.server.HttpChannel", Millis: []string{"_request._timeStamp"}},
	{Class: "org.eclipse.jetty.server.internal.HttpChannelState$ChannelRequest", Nanos: []string{"_metaData._beginNanoTime"}},
}

// ChildProcess has the field pid.
var ChildProcess = []string{"java.lang.ProcessImpl", "java.lang.UNIXProcess"}
