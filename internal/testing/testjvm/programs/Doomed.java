import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Has a deadlock, a large list, a thread that spins and one that naps, and crashes at the first line of its input. */
public class Doomed {
    static final List<byte[]> hoard = new ArrayList<>();
    static String motto = "kept only " + "in memory".toUpperCase();
    static volatile long turns;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 4000; i++) {
            hoard.add(new byte[1000]);
        }
        // gdb leaves out a stack that lies just below a guard page of glibc 2.42, so idle threads take those places.
        for (int i = 0; i < 8; i++) {
            start("filler-" + i, () -> {
                while (true) {
                    LockSupport.park();
                }
            });
        }
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread left = start("left", () -> {
            synchronized (monitor) {
                meet(both);
                lock.lock();
            }
        });
        Thread right = start("right", () -> {
            lock.lock();
            meet(both);
            synchronized (monitor) {
                turns++;
            }
        });
        start("spinner", Doomed::spin);
        Thread napper = startNapper();
        while (!lock.hasQueuedThreads() || left.getState() != Thread.State.WAITING || right.getState() != Thread.State.BLOCKED
                || napper.getState() != Thread.State.WAITING || turns < 1_000_000) {
            Thread.sleep(5);
        }
        System.out.println("ready");
        if (System.in.read() >= 0) {
            crash();
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Thread startNapper() throws Exception {
        Runnable nap = Doomed::nap;
        if (Double.parseDouble(System.getProperty("java.specification.version")) < 21) {
            return start("napper", nap);
        }
        return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, nap);
    }

    static void nap() {
        while (true) {
            LockSupport.park();
        }
    }

    static void meet(CountDownLatch both) {
        both.countDown();
        while (both.getCount() > 0) {
            Thread.yield();
        }
    }

    static void spin() {
        while (true) {
            turns++;
        }
    }

    static void crash() throws Exception {
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Field instance = unsafe.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        System.out.println("crashing");
        unsafe.getMethod("putAddress", long.class, long.class).invoke(instance.get(null), 0L, 0L);
    }
}
