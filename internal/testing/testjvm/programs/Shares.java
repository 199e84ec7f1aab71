import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A thread "worker" that computes, sleeps, and waits for a monitor and a lock, and times each by its own clock.
 *
 * <p>For each line on standard input, the program prints the nanoseconds so far in compute, nap, enterMonitor
 * and takeLock.
 *
 * <p>Usage: java Shares [IDLE_POOL_THREADS [MILLISECONDS_BETWEEN_THEIR_WAKINGS]]
 */
public final class Shares {
    private static final class Gate {}

    private static final Gate gate = new Gate();
    private static final ReentrantLock lock = new ReentrantLock();
    private static final AtomicLongArray spent = new AtomicLongArray(4);
    private static volatile boolean held;
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        long idleNanos = args.length > 1 ? Long.parseLong(args[1]) * 1_000_000 : Long.MAX_VALUE;
        for (int i = 0; i < (args.length > 0 ? Integer.parseInt(args[0]) : 0); i++) {
            start("pool-1-thread-" + i, () -> {
                while (true) {
                    LockSupport.parkNanos(idleNanos);
                }
            });
        }
        Thread holder = start("holder", Shares::holdInTurn);
        start("worker", () -> work(holder));
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            System.out.println(spent.get(0) + " " + spent.get(1) + " " + spent.get(2) + " " + spent.get(3));
        }
    }

    private static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static void work(Thread holder) {
        while (true) {
            time(0, Shares::compute);
            time(1, Shares::nap);
            time(2, () -> enterMonitor(holder));
            time(3, () -> takeLock(holder));
        }
    }

    private static void time(int phase, Runnable body) {
        long began = System.nanoTime();
        body.run();
        spent.addAndGet(phase, System.nanoTime() - began);
    }

    private static void compute() {
        for (long end = System.nanoTime() + 15_000_000; System.nanoTime() < end; ) {
            sink++;
        }
    }

    private static void nap() {
        sleep(25);
    }

    private static void enterMonitor(Thread holder) {
        awaitHeld(holder);
        synchronized (gate) {
            sink++;
        }
    }

    private static void takeLock(Thread holder) {
        awaitHeld(holder);
        lock.lock();
        lock.unlock();
    }

    private static void awaitHeld(Thread holder) {
        holder.interrupt();
        while (!held) {
            LockSupport.parkNanos(20_000);
        }
        held = false;
    }

    private static void holdInTurn() {
        while (true) {
            awaitTurn();
            synchronized (gate) {
                held = true;
                sleep(45);
            }
            awaitTurn();
            lock.lock();
            held = true;
            sleep(15);
            lock.unlock();
        }
    }

    private static void awaitTurn() {
        while (!Thread.interrupted()) {
            LockSupport.park();
        }
    }

    private static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
