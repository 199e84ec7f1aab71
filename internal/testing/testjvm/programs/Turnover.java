import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs an endless series of classes and threads, each with a new name, at a fraction of a core.
 *
 * <p>Usage: java Turnover IDLE_THREADS
 */
public final class Turnover {
    /** Its name has the length of the names that take its place. */
    public static final class Job00000000 implements Runnable {
        public static volatile long sink;

        @Override
        public void run() {
            for (long end = System.nanoTime() + 2_000_000; System.nanoTime() < end;) {
                sink += Long.toString(sink).hashCode();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Turnover.class.getResourceAsStream("Turnover$Job00000000.class")) {
            for (int b; (b = in.read()) >= 0;) {
                code.write(b);
            }
        }
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            start("idle-" + i, Turnover::idle);
        }
        String template = code.toString("ISO-8859-1");
        start("turnover", () -> turnOver(template));
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static void start(String name, Runnable body) {
        Thread thread = new Thread(null, body, name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
    }

    private static void idle() {
        while (true) {
            LockSupport.park();
        }
    }

    private static void turnOver(String template) {
        for (int round = 10_000_000; ; round++) {
            byte[] code = template.replace("Job00000000", "Job" + round).getBytes(StandardCharsets.ISO_8859_1);
            try {
                start("job-" + round, (Runnable) new ClassLoader(null) {
                    Class<?> define() { return defineClass(null, code, 0, code.length); }
                }.define().getConstructor().newInstance());
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
            if (round % 1000 == 0) {
                System.gc();
            }
            LockSupport.parkNanos(25_000_000);
        }
    }
}
