import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Threads that wait for every kind of lock, for ever. X-waiter waits for what X-owner holds, and cycle-a, -b
 * and -c are deadlocked on two locks and a monitor.
 *
 * <p>It answers each of these lines with one: "churn" moves objects about, "rename" renames the thread
 * latch-waiter, "allocate" has main allocate 64 MB, "brief" runs 300 short threads, "invert" starts two
 * threads that take two locks in both orders and never deadlock, "stall" keeps a collection from ever
 * reaching its safepoint, and "virtual" starts virtual threads.
 */
public final class Waits {
    private interface Body {
        void run() throws Exception;
    }

    private static final class Gate {}

    private static final Object[] garbage = new Object[4096];
    private static final List<Object> padding = new ArrayList<>();
    private static Thread latchWaiter;
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        Gate gate = new Gate();
        contend("monitor", () -> enter(gate, Waits::rest), () -> enter(gate, Waits::rest));
        contend("class", Waits::restInClass, Waits::restInClass);
        Lock lock = new ReentrantLock();
        contend("lock", () -> hold(lock, Waits::rest), lock::lock);
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        contend("read", () -> hold(shared.readLock(), Waits::rest), shared.writeLock()::lock);
        Lock orphan = new ReentrantLock();
        contend("orphan", orphan::lock, orphan::lock);
        Gate signal = new Gate();
        settle(start("notified-waiter", () -> enter(signal, signal::wait)));
        settle(start("notified-owner", () -> enter(signal, () -> {
            signal.notify();
            rest();
        })));
        settle(start("permit-waiter", new Semaphore(0)::acquire));
        latchWaiter = settle(start("latch-waiter", new CountDownLatch(1)::await));
        deadlock();

        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; System.out.println("done")) {
            obey(line);
        }
    }

    private static void obey(String line) throws Exception {
        switch (line) {
            case "churn":
                padding.clear();
                allocate(100 << 20);
                System.gc();
                break;
            case "rename":
                latchWaiter.setName("renamed");
                break;
            case "allocate":
                allocate(64 << 20);
                break;
            case "brief":
                for (int i = 0; i < 300; i++) {
                    start("brief-with-a-long-name-" + i, () -> spin(2_000_000)).join();
                }
                break;
            case "invert":
                invert();
                break;
            case "stall":
                stall();
                break;
            default:
                startVirtual();
        }
    }

    private static void allocate(int bytes) {
        for (int i = 0; i < bytes >> 10; i++) {
            garbage[i % garbage.length] = new byte[1024 - 16];
        }
    }

    private static void spin(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            sink++;
        }
    }

    private static void deadlock() throws InterruptedException {
        Lock first = new ReentrantLock();
        Lock second = new ReentrantLock();
        Gate third = new Gate();
        CountDownLatch all = new CountDownLatch(3);
        Body meet = () -> {
            all.countDown();
            while (all.getCount() > 0) {
                Thread.yield();
            }
        };
        Thread a = start("cycle-a", () -> hold(first, then(meet, second::lock)));
        Thread b = start("cycle-b", () -> hold(second, then(meet, () -> enter(third, Waits::rest))));
        settle(start("cycle-c", () -> enter(third, then(meet, first::lock))));
        settle(a);
        settle(b);
    }

    private static void invert() {
        Gate left = new Gate();
        Gate right = new Gate();
        for (Gate[] order : new Gate[][] {{left, right}, {right, left}}) {
            start("inverter", () -> {
                while (true) {
                    enter(order[0], () -> spin(50_000));
                    enter(order[1], () -> spin(50_000));
                }
            });
        }
    }

    private static void stall() {
        for (int i = 0; i < 20_000; i++) {
            sink += countedLoops(8);
        }
        start("staller", () -> sink += countedLoops(Integer.MAX_VALUE));
        start("collector", () -> {
            while (true) {
                Thread.sleep(50);
                System.gc();
            }
        });
    }

    /** C2 puts no safepoint in loops over an int, unless the collector asks for that. */
    private static int countedLoops(int count) {
        int hash = 0;
        for (int i = 0; i < count; i++) {
            for (int j = 0; j < count; j++) {
                hash = hash * 31 + (i ^ j);
            }
        }
        return hash;
    }

    private static void startVirtual() throws Exception {
        Lock lock = new ReentrantLock();
        settle(virtual("parked-owner", () -> hold(lock, Waits::rest)));
        settle(start("virtual-waiter", lock::lock));
        virtual("mounted", () -> spin(Long.MAX_VALUE / 2));
    }

    private static Thread virtual(String name, Body body) throws Exception {
        Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, unchecked(body));
        thread.setName(name);
        return thread;
    }

    private static Body then(Body first, Body second) {
        return () -> {
            first.run();
            second.run();
        };
    }

    private static void contend(String name, Body owner, Body waiter) throws InterruptedException {
        settle(start(name + "-owner", owner));
        settle(start(name + "-waiter", waiter));
    }

    private static Thread start(String name, Body body) {
        // Garbage between the threads' objects makes their pages worth compacting.
        for (int i = 0; i < 100 && padding.size() < 4000; i++) {
            padding.add(new byte[1024]);
        }
        Thread thread = new Thread(unchecked(body), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static Runnable unchecked(Body body) {
        return () -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    /** Waits until the thread has stopped running for good, and not just for a class to load. */
    private static Thread settle(Thread thread) throws InterruptedException {
        for (int still = 0; still < 3; Thread.sleep(1)) {
            still = thread.getState() == Thread.State.RUNNABLE ? 0 : still + 1;
        }
        return thread;
    }

    private static void enter(Object monitor, Body body) throws Exception {
        synchronized (monitor) {
            body.run();
        }
    }

    private static void hold(Lock lock, Body body) throws Exception {
        lock.lock();
        body.run();
    }

    private static synchronized void restInClass() {
        rest();
    }

    private static void rest() {
        while (true) {
            LockSupport.park();
        }
    }
}
