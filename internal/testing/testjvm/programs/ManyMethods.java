import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs as many different methods as its argument says, which -Xcomp then compiles. After that, a thread asks
 * for a safepoint every millisecond. For each line, the program prints the longest such wait since the line
 * before, in nanoseconds.
 */
public final class ManyMethods {
    private static final List<Runnable> kept = new ArrayList<>();
    private static final AtomicLong longest = new AtomicLong();

    public static final class Ten implements Runnable {
        private int n;

        @Override
        public void run() { a(); b(); c(); d(); e(); f(); g(); h(); i(); }

        private void a() { n += 1; }
        private void b() { n += 2; }
        private void c() { n += 3; }
        private void d() { n += 4; }
        private void e() { n += 5; }
        private void f() { n += 6; }
        private void g() { n += 7; }
        private void h() { n += 8; }
        private void i() { n += 9; }
    }

    private static final class Copier extends ClassLoader {
        Runnable copy(byte[] bytes) throws ReflectiveOperationException {
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = ManyMethods.class.getResourceAsStream("ManyMethods$Ten.class")) {
            for (int b = in.read(); b >= 0; b = in.read()) {
                bytes.write(b);
            }
        }
        for (int i = 0; i < Integer.parseInt(args[0]); i += 10) {
            kept.add(new Copier().copy(bytes.toByteArray()));
            kept.get(kept.size() - 1).run();
        }
        Thread victim = new Thread(ManyMethods::measure, "victim");
        victim.setDaemon(true);
        victim.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        while (in.readLine() != null) {
            System.out.println(longest.getAndSet(0));
        }
    }

    private static void measure() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        while (true) {
            long began = System.nanoTime();
            threads.findMonitorDeadlockedThreads();
            longest.accumulateAndGet(System.nanoTime() - began, Math::max);
            LockSupport.parkNanos(1_000_000);
        }
    }
}
