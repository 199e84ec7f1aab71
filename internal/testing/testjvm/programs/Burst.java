import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Idles, but for a burst of work at its very start and one for each line on standard input.
 *
 * <p>A line is the milliseconds of CPU time to spend, and is answered with the name of the program's user.
 *
 * <p>Usage: java Burst [EXIT_STATUS]
 */
public final class Burst {
    private static volatile Object sink;

    public static void main(String[] args) throws Exception {
        atStart();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null; ) {
            onRequest(Integer.parseInt(line));
            System.out.println(System.getProperty("user.name"));
        }
        System.exit(args.length > 0 ? Integer.parseInt(args[0]) : 0);
    }

    private static void atStart() {
        work(50);
    }

    private static void onRequest(int millis) {
        work(millis);
    }

    private static void work(int millis) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + millis * 1_000_000L;
        while (threads.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 1000; i++) {
                sink = new byte[64];
            }
        }
    }
}
