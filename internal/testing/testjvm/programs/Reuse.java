import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.function.LongSupplier;

/**
 * Loads, runs and unloads classes of one shape, so that their code and methods take each other's addresses.
 *
 * <p>A class named Reuse$Red... only ever runs under Reuse.red, and Reuse$Tan... under Reuse.tan.
 */
public final class Reuse {
    /** Its name has the length of the names that take its place. */
    public static final class Xxx0000 implements LongSupplier {
        @Override
        public long getAsLong() {
            long x = 1;
            for (int i = 0; i < 30_000; i++) {
                x = step(x);
            }
            return x;
        }

        private static long step(long x) {
            for (int i = 0; i < 100; i++) {
                x = x * 31 + (x >>> 7);
            }
            return x;
        }
    }

    private static String template;
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Reuse.class.getResourceAsStream("Reuse$Xxx0000.class")) {
            for (int b; (b = in.read()) >= 0;) {
                code.write(b);
            }
        }
        template = code.toString("ISO-8859-1");
        Thread worker = new Thread(Reuse::work, "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static void work() {
        for (int round = 0; ; round++) {
            sink += round % 2 == 0 ? red(load("Red", round)) : tan(load("Tan", round));
            if (round % 3 == 0) {
                System.gc();
            }
        }
    }

    private static long red(LongSupplier body) { return body.getAsLong(); }

    private static long tan(LongSupplier body) { return body.getAsLong(); }

    private static LongSupplier load(String colour, int round) {
        String name = colour + (1000 + round % 9000);
        byte[] code = template.replace("Xxx0000", name).getBytes(StandardCharsets.ISO_8859_1);
        try {
            return (LongSupplier) new ClassLoader(null) {
                Class<?> define() { return defineClass(null, code, 0, code.length); }
            }.define().getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
