package profile

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func stackOf(names string) (stack []Call) {
	for _, name := range strings.Fields(names) {
		stack = append(stack, Call{Method: Method{Name: name}})
	}
	return stack
}

func TestObstacles(t *testing.T) {
	const (
		park      = "jdk.internal.misc.Unsafe.park java.util.concurrent.locks.LockSupport.park "
		condition = park + "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await "
		take      = condition + "java.util.concurrent.ArrayBlockingQueue.take "
		read      = "sun.nio.ch.Net.poll sun.nio.ch.NioSocketImpl.read java.net.Socket$SocketInputStream.read "
		latch     = park + "java.util.concurrent.CountDownLatch.await "
		future    = park + "java.util.concurrent.CompletableFuture.waitingGet "
	)
	request := strings.Repeat("org.apache.catalina.core.Valve.invoke ", RequestDepth)
	for _, c := range []struct {
		what, thread string
		state        State
		stack        string
		want         Obstacle
	}{
		{"an idle executor", "pool-1", Waiting, take + "java.util.concurrent.ThreadPoolExecutor.getTask", OnNothing},
		{"idle workers at their queue's lock", "pool-1", Blocked, park + "java.util.concurrent.ThreadPoolExecutor.getTask", OnNothing},
		{"idle Tomcat", "exec-1", Waiting, take + "org.apache.tomcat.util.threads.TaskQueue.take org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask", OnNothing},
		{"idle Jetty", "qtp1-2", TimedWaiting, condition + "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll", OnNothing},
		{"idle Netty", "epoll-1", Idle, "io.netty.channel.epoll.Native.epollWait", OnNothing},
		{"a consumer", "consumer-1", Waiting, take + "com.acme.Mailer.consume", OnNothing},
		{"an acceptor", "accept-1", Idle, "sun.nio.ch.Net.accept sun.nio.ch.NioSocketImpl.accept java.net.ServerSocket.accept com.acme.Server.run", OnNothing},
		{"a library's reader", "amqp-1", Idle, read + "com.rabbitmq.client.impl.Frame.readFrom", OnNothing},
		{"main, keeping a server alive", "main", Waiting, future + "com.acme.Server.main", OnNothing},
		{"a thread that awaits the end", "keeper-1", Waiting, latch + "com.acme.Server.run", OnNothing},
		{"a sleep", "exec-1", TimedWaiting, "java.lang.Thread.sleep com.acme.Cart.total", OnTimer},
		{"a monitor", "main", Blocked, "com.acme.Cart.total", OnLock},
		{"HikariCP", "exec-1", TimedWaiting, park + "java.util.concurrent.SynchronousQueue.poll com.zaxxer.hikari.util.ConcurrentBag.borrow", OnPool},
		{"a pool of one's own", "main", Waiting, "java.lang.Object.wait com.acme.ParserPool.get com.acme.Cart.total", OnPool},
		{"a queue as a pool", "exec-1", Waiting, take + "com.acme.Cart.total " + request, OnPool},
		{"a semaphore", "exec-1", Blocked, park + "java.util.concurrent.Semaphore.acquire com.acme.Cart.total", OnPool},
		{"a future", "exec-1", Waiting, future + "com.acme.Cart.total", OnFuture},
		{"a promise", "exec-1", Waiting, "java.lang.Object.wait io.netty.util.concurrent.DefaultPromise.await com.acme.Cart.total", OnFuture},
		{"a call", "main", Idle, read + "com.acme.Rates.fetch", OnSocket},
		{"a virtual thread's call", "v1", Waiting, park + "sun.nio.ch.Poller.poll sun.nio.ch.NioSocketImpl.park com.acme.Rates.fetch", OnSocket},
		{"a sync", "main", Idle, "java.io.FileDescriptor.sync com.acme.Journal.commit", OnFile},
		{"native code", "exec-1", Idle, "com.acme.Codec.compress", ""},
		{"a thread that runs", "exec-1", Running, read + "com.acme.Rates.fetch", ""},
	} {
		if got := (*Application)(nil).ObstacleOf(stackOf(c.stack), c.state, Thread{Name: c.thread}.IsWorker()); got != c.want {
			t.Errorf("%s waits on %q, want %q", c.what, got, c.want)
		}
	}
}

func TestALongStallTakesRoomOnceAndRewinds(t *testing.T) {
	r := NewRecorder(time.Now())
	for second := 1; second <= 60; second++ {
		stall := Stall{On: OnSocket, Peer: "10.0.0.7:443", For: time.Duration(second+100) * time.Second}
		r.AddThreads(second, &ThreadReport{Threads: []ThreadInfo{{Thread: Thread{Name: "a", TID: 1}, Stall: stall}}}, nil)
	}
	then, _ := r.Recording().ThreadsAt(30)
	if got := then.Threads[0].Stall.String(); got != "stuck on socket 10.0.0.7:443 for 2m10s" {
		t.Errorf("at second 30 it was %q", got)
	}
	if stays := slices.Collect(r.ThreadHistory.AllStays); len(stays) != 1 {
		t.Errorf("one wait takes %d stays", len(stays))
	}
}
