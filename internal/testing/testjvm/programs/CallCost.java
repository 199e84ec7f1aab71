import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.Arrays;

/** Measures, turn by turn, a trivial call that is timed, the same call untimed, and two readings of the clock. */
public class CallCost {
    static final int CALLS = 100_000;
    static final int TURNS = 100;
    static long sink;

    static class Timed {
        static long outer(long n) {
            return inner(n);
        }

        static long inner(long n) {
            return n * 31 + 7;
        }
    }

    static long untimed(long n) {
        return n * 31 + 7;
    }

    static long plain() {
        long start = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
            sink = untimed(sink);
        }
        return System.nanoTime() - start;
    }

    static long clocks() {
        long start = System.nanoTime();
        for (int i = 0; i < CALLS; i++) {
            sink = untimed(sink) + System.nanoTime() - System.nanoTime();
        }
        return System.nanoTime() - start;
    }

    /** Half of its calls have a timed caller, and half a timed callee. */
    static long timed() {
        long start = System.nanoTime();
        for (int i = 0; i < CALLS / 2; i++) {
            sink = Timed.outer(sink);
        }
        return System.nanoTime() - start;
    }

    /** Returns the median nanoseconds of a call of each kind, and the bytes allocated by a timed call. */
    static String measure() throws Exception {
        Object threads = ManagementFactory.getThreadMXBean();
        Method allocated = Class.forName("com.sun.management.ThreadMXBean").getMethod("getThreadAllocatedBytes", long.class);
        Object id = Thread.class.getMethod("getId").invoke(Thread.currentThread());
        long[][] nanos = new long[3][TURNS];
        long before = (Long) allocated.invoke(threads, id);
        for (int turn = 0; turn < TURNS; turn++) {
            nanos[0][turn] = plain();
            nanos[1][turn] = clocks();
            nanos[2][turn] = timed();
        }
        long bytes = (Long) allocated.invoke(threads, id) - before;
        StringBuilder answer = new StringBuilder();
        for (long[] turns : nanos) {
            Arrays.sort(turns);
            answer.append((double) turns[TURNS / 2] / CALLS).append(' ');
        }
        return answer.append((double) bytes / CALLS / TURNS).toString();
    }

    public static void main(String[] args) throws Exception {
        timed();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            System.out.println(measure());
        }
    }
}
