import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/**
 * A program that knows what it allocates. It answers these lines:
 *
 * <ul>
 *   <li>"run N" does N rounds on the thread "allocator", and prints the bytes allocated by small, medium and large;
 *   <li>"big N" does N rounds that allocate a megabyte each in small objects and in one, and "virtual" does that on
 *       a virtual thread named "shopper";
 *   <li>"work N" does N rounds of ordinary work on strings and lists;
 *   <li>"leak" keeps 4 MB from leak among ten times as much garbage, "free" lets all go, and both collect.
 * </ul>
 */
public final class Allocator {
    private static final com.sun.management.ThreadMXBean threads =
            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final List<byte[]> leaked = new ArrayList<>();
    private static volatile Object escape;

    static final class Point {
        long x;
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            String[] words = line.split(" ");
            if (words[0].equals("run")) {
                Thread thread = new Thread(() -> run(Integer.parseInt(words[1])), "allocator");
                thread.start();
                thread.join();
            } else if (words[0].equals("big")) {
                big(Integer.parseInt(words[1]));
            } else if (line.equals("virtual")) {
                Runnable shop = () -> {
                    Thread.currentThread().setName("shopper");
                    big(100);
                };
                ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, shop)).join();
            } else if (words[0].equals("work")) {
                System.out.println(work(Integer.parseInt(words[1])));
            } else {
                if (line.equals("leak")) {
                    leak();
                } else if (line.equals("free")) {
                    leaked.clear();
                }
                System.gc();
                System.out.println(line);
            }
        }
    }

    private static long allocated() {
        return threads.getThreadAllocatedBytes(ID.get());
    }

    @SuppressWarnings("deprecation")
    private static final ThreadLocal<Long> ID = ThreadLocal.withInitial(() -> Thread.currentThread().getId());

    private static void run(int rounds) {
        Runnable[] sites = {Allocator::small, Allocator::medium, Allocator::large};
        long[] bytes = new long[sites.length];
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < sites.length; i++) {
                long before = allocated();
                sites[i].run();
                bytes[i] += allocated() - before;
            }
        }
        System.out.println(bytes[0] + " " + bytes[1] + " " + bytes[2]);
    }

    private static void small() {
        for (int i = 0; i < 50_000; i++) {
            escape = new Point();
        }
    }

    private static void medium() {
        for (int i = 0; i < 600; i++) {
            escape = new int[256];
        }
    }

    private static void large() {
        for (int i = 0; i < 10; i++) {
            escape = new byte[20_000];
        }
    }

    private static void big(int rounds) {
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < 1000; i++) {
                escape = new short[(1000 - 16) / 2];
            }
            escape = new long[(1_000_000 - 16) / 8];
        }
        System.out.println("done");
    }

    private static void leak() {
        for (int i = 0; i < 4_000; i++) {
            leaked.add(new byte[1000 - 16]);
            if (i % 60 == 0) {
                medium();
            }
        }
    }

    private static String work(int rounds) {
        for (int round = 0; round < rounds; round++) {
            work(20, round);
        }
        return "done";
    }

    private static void work(int depth, int seed) {
        if (depth > 0) {
            work(depth - 1, seed);
            return;
        }
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            words.add("word" + (seed + i * 7919) % 1000);
        }
        words.sort(null);
        escape = String.join(",", words);
    }
}
