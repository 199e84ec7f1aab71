package waits

import (
	"strings"
	"testing"

	"jtop/internal/profile"
)

func stackOf(names string) (stack []profile.Call) {
	for _, name := range strings.Fields(names) {
		stack = append(stack, profile.Call{Method: profile.Method{Name: name}})
	}
	return stack
}

func TestWaitReasons(t *testing.T) {
	const (
		park      = "jdk.internal.misc.Unsafe.park java.util.concurrent.locks.LockSupport.park "
		condition = park + "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await "
		take      = condition + "java.util.concurrent.ArrayBlockingQueue.take "
		read      = "sun.nio.ch.Net.poll sun.nio.ch.NioSocketImpl.read java.net.Socket$SocketInputStream.read "
		jetty     = "org.eclipse.jetty.server.Server.handle "
		executor  = "java.util.concurrent.ThreadPoolExecutor.runWorker "
		latch     = park + "java.util.concurrent.CountDownLatch.await "
		future    = park + "java.util.concurrent.CompletableFuture.waitingGet "
	)
	request := strings.Repeat("org.apache.catalina.core.Valve.invoke ", RequestDepth)
	for _, c := range []struct {
		what, thread string
		state        profile.State
		stack        string
		want         profile.WaitReason
	}{
		{"an idle executor", "pool-1", profile.Waiting, take + "java.util.concurrent.ThreadPoolExecutor.getTask", profile.OnNothing},
		{"idle workers at their queue's lock", "pool-1", profile.Blocked, park + "java.util.concurrent.ThreadPoolExecutor.getTask", profile.OnNothing},
		{"idle Tomcat", "exec-1", profile.Waiting, take + "org.apache.tomcat.util.threads.TaskQueue.take org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", profile.OnNothing},
		{"idle Jetty", "qtp1-2", profile.TimedWaiting, condition + "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll", profile.OnNothing},
		{"idle Netty", "epoll-1", profile.Idle, "io.netty.channel.epoll.Native.epollWait", profile.OnNothing},
		{"a consumer", "consumer-1", profile.Waiting, take + "com.acme.Mailer.consume", profile.OnNothing},
		{"an acceptor", "accept-1", profile.Idle, "sun.nio.ch.Net.accept sun.nio.ch.NioSocketImpl.accept java.net.ServerSocket.accept com.acme.Server.run", profile.OnNothing},
		{"a library's reader", "amqp-1", profile.Idle, read + "com.rabbitmq.client.impl.Frame.readFrom", profile.OnNothing},
		{"main, keeping a server alive", "main", profile.Waiting, future + "com.acme.Server.main", profile.OnNothing},
		{"a thread that awaits the end", "keeper-1", profile.Waiting, latch + "com.acme.Server.run", profile.OnNothing},
		{"a sleep", "exec-1", profile.TimedWaiting, "java.lang.Thread.sleep com.acme.Cart.total", profile.OnTimer},
		{"a monitor", "main", profile.Blocked, "com.acme.Cart.total", profile.OnLock},
		{"HikariCP", "exec-1", profile.TimedWaiting, park + "java.util.concurrent.SynchronousQueue.poll com.zaxxer.hikari.util.ConcurrentBag.borrow", profile.OnPool},
		{"a consumer, whatever its name", "consumer-1", profile.Waiting, take + "com.acme.JobPool.acquireNext", profile.OnNothing},
		{"a consumer inside an executor", "pool-1", profile.Waiting, take + "com.acme.Mailer.consume " + executor, profile.OnNothing},
		{"a join in a request", "exec-1", profile.Waiting, "java.lang.Object.wait java.lang.Thread.join com.acme.Cart.total " + jetty, profile.OnFuture},
		{"a queue in a request", "qtp1-2", profile.Waiting, take + "com.acme.Parsers.next " + jetty, profile.OnPool},
		{"a select in a request", "qtp1-2", profile.Idle, "sun.nio.ch.SelectorImpl.select com.acme.Rates.fetch " + jetty, profile.OnSocket},
		{"a latch in a task", "pool-1", profile.Waiting, latch + "com.acme.Batch.run " + executor, profile.OnFuture},
		{"a queue as a pool", "exec-1", profile.Waiting, take + "com.acme.Cart.total " + request, profile.OnPool},
		{"a semaphore", "exec-1", profile.Blocked, park + "java.util.concurrent.Semaphore.acquire com.acme.Cart.total", profile.OnPool},
		{"a future", "exec-1", profile.Waiting, future + "com.acme.Cart.total", profile.OnFuture},
		{"a promise", "exec-1", profile.Waiting, "java.lang.Object.wait io.netty.util.concurrent.DefaultPromise.await com.acme.Cart.total " + jetty, profile.OnFuture},
		{"a call", "main", profile.Idle, read + "com.acme.Rates.fetch", profile.OnSocket},
		{"a virtual thread's call", "v1", profile.Waiting, park + "sun.nio.ch.Poller.poll sun.nio.ch.NioSocketImpl.park com.acme.Rates.fetch", profile.OnSocket},
		{"a sync", "main", profile.Idle, "java.io.FileDescriptor.sync com.acme.Journal.commit", profile.OnFile},
		{"native code", "exec-1", profile.Idle, "com.acme.Codec.compress", ""},
		{"a thread that runs", "exec-1", profile.Running, read + "com.acme.Rates.fetch", ""},
	} {
		if got := ReasonOf((*profile.Application)(nil), stackOf(c.stack), c.state, profile.Thread{Name: c.thread}.IsWorker()); got != c.want {
			t.Errorf("%s waits on %q, want %q", c.what, got, c.want)
		}
	}
}
