import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/**
 * One worker does what the argument names as fast as it can, and leaks a little of the same kind. Each line of input is
 * answered with its count of operations and its CPU time.
 */
public class Storm {
    static final List<Object> kept = new ArrayList<>();
    static volatile Object latest;
    static volatile long operations;

    interface Step { void run() throws Exception; }

    static void fail() {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException expected) {
            latest = expected;
        }
    }

    static void hire() throws InterruptedException {
        Thread thread = new Thread();
        thread.start();
        thread.join();
    }

    static void fork() throws Exception {
        Process child = new ProcessBuilder("/bin/true").start();
        child.waitFor();
        child.destroy();
    }

    static void tidyFile() throws Exception { new FileInputStream("/dev/null").close(); }

    static void leakFile() throws Exception { kept.add(new FileInputStream("/dev/null")); }

    static void leakMemory() { kept.add(java.nio.ByteBuffer.allocateDirect(300_000)); }

    /** By reflection, as the compiler warns of Unsafe. */
    static Step mallocAndFree() throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        java.lang.reflect.Field field = type.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Object unsafe = field.get(null);
        Method malloc = type.getMethod("allocateMemory", long.class), free = type.getMethod("freeMemory", long.class);
        return () -> free.invoke(unsafe, malloc.invoke(unsafe, 64L));
    }

    static void work(Step step, Step leak) throws Exception {
        final long leakEvery = 100_000_000;
        for (long due = System.nanoTime(); ; operations++) {
            step.run();
            for (; operations % 16 == 0 && due < System.nanoTime(); due += leakEvery) {
                leak.run();
            }
        }
    }

    static void work(String kind) throws Exception {
        switch (kind) {
            case "throw": work(Storm::fail, () -> { }); break;
            case "malloc": work(mallocAndFree(), Storm::leakMemory); break;
            case "zip": work(() -> new Deflater().end(), Storm::leakMemory); break;
            case "small": work(() -> latest = new byte[200], () -> kept.add(new byte[200_000])); break;
            case "large": work(() -> latest = new byte[300_000], () -> { }); break;
            case "thread": work(Storm::hire, () -> { }); break;
            case "open": work(Storm::tidyFile, Storm::leakFile); break;
            default: work(Storm::fork, () -> { leakFile(); leakMemory(); });
        }
    }

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(() -> {
            try {
                work(args[0]);
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }, "worker");
        worker.start();
        System.out.println("ready");
        @SuppressWarnings("deprecation") long id = worker.getId();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            System.out.println("operations=" + operations + " cpu=" + ManagementFactory.getThreadMXBean().getThreadCpuTime(id));
        }
        System.exit(0);
    }
}
