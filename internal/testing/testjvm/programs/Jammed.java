import java.net.ServerSocket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.locks.ReentrantLock;

/** Is an idle server until it gets a line. Then it has a deadlock, and a queue at a lock. */
public class Jammed {
    static final Object prices = new Object(), stock = new Object();
    static final ReentrantLock ledger = new ReentrantLock();
    static final CountDownLatch held = new CountDownLatch(3);

    interface Job {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(12)).prestartAllCoreThreads();
        ServerSocket server = new ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress());
        start("acceptor password=hunter2", server::accept);
        System.out.println("ready");
        System.in.read();

        start("loader", Jammed::load);
        Thread left = start("left", Jammed::book), right = start("right", Jammed::count);
        held.await();
        for (int i = 0; i < 10; i++) {
            await(start("worker-" + i, Jammed::price), Thread.State.BLOCKED);
        }
        await(right, Thread.State.BLOCKED);
        while (!ledger.hasQueuedThread(left)) {
            Thread.sleep(5);
        }
        await(left, Thread.State.WAITING);
        System.out.println("jammed");
        while (System.in.read() >= 0) {}
    }

    static void load() throws Exception {
        synchronized (prices) {
            held.countDown();
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    static void price() {
        synchronized (prices) {
            prices.notify();
        }
    }

    static void book() throws Exception {
        synchronized (stock) {
            held.countDown();
            held.await();
            ledger.lock();
        }
    }

    static void count() throws Exception {
        ledger.lock();
        held.countDown();
        held.await();
        synchronized (stock) {
            stock.notify();
        }
    }

    static void await(Thread thread, Thread.State state) throws Exception {
        while (thread.getState() != state) {
            Thread.sleep(5);
        }
    }

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
