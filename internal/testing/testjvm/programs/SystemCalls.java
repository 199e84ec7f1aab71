import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.zip.Deflater;

/** Spends 60% of its CPU time in system calls, 20% in a native library and 20% in Java, by its own clock. */
public final class SystemCalls {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final long MILLISECOND = 1_000_000;
    private static final byte[] data = new byte[8000];
    private static volatile long sink;

    public static void main(String[] args) throws IOException {
        System.out.println("ready");
        try (FileInputStream random = new FileInputStream("/dev/urandom")) {
            Deflater deflater = new Deflater();
            while (true) {
                for (long end = now() + 18 * MILLISECOND; now() < end; ) {
                    read(random);
                }
                for (long end = now() + 6 * MILLISECOND; now() < end; ) {
                    deflate(deflater);
                }
                for (long end = now() + 6 * MILLISECOND; now() < end; ) {
                    compute();
                }
            }
        }
    }

    private static long now() {
        return THREADS.getCurrentThreadCpuTime();
    }

    private static void read(FileInputStream from) throws IOException {
        for (int i = 0; i < 8; i++) {
            sink += from.read(data);
        }
    }

    private static void deflate(Deflater deflater) {
        deflater.reset();
        deflater.setInput(data);
        deflater.finish();
        sink += deflater.deflate(new byte[2 * data.length]);
    }

    private static void compute() {
        for (int i = 0; i < 20_000; i++) {
            sink += i;
        }
    }
}
