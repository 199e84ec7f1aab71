import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.LongSupplier;

/**
 * Kinds of frame that are hard to unwind, one at a time.
 *
 * <p>Each line on standard input names the method that the thread "worker" runs from then on, with an argument.
 */
public final class Frames {
    private interface Shape {
        long area();
    }

    private abstract static class Base implements Shape {
        abstract long sides();
    }

    private static final class Circle extends Base {
        @Override public long area() { return 3; }
        @Override long sides() { return 1; }
    }

    private static final class Square extends Base {
        @Override public long area() { return 4; }
        @Override long sides() { return 4; }
    }

    private static final class Wedge extends Base {
        @Override public long area() { return 2; }
        @Override long sides() { return 3; }
    }

    /** Loaded anew for each round, so that the JVM compiles it on an assumption that then breaks. */
    public static final class Fickle implements LongSupplier {
        @Override
        public long getAsLong() {
            long sum = 0;
            for (int i = 0; i < 40_000; i++) {
                sum += outer(i == 39_990);
            }
            return sum;
        }

        private static long outer(boolean surprise) { return inner(surprise) + 1; }

        private static long inner(boolean surprise) { return surprise ? System.nanoTime() : 1; }
    }

    private static final Base[] shapes = {new Circle(), new Square(), new Wedge()};
    private static final byte[] bytes = new byte[4096];
    private static volatile String[] task = {"idle"};
    private static volatile long sink;
    private static volatile Object escape;
    private static MethodHandle handle;
    private static boolean libraryLoaded;

    public static void main(String[] args) throws Exception {
        handle = MethodHandles.lookup().findStatic(Frames.class, "tiny", MethodType.methodType(long.class, long.class));
        Thread worker = new Thread(Frames::work, "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null;) {
            task = line.split(" ");
            System.out.println("ok");
        }
    }

    private static void work() {
        try {
            while (true) {
                sink += run(task);
            }
        } catch (Throwable t) {
            t.printStackTrace();
            System.exit(1);
        }
    }

    private static long run(String[] words) throws Throwable {
        switch (words[0]) {
            case "calls": return calls(24);
            case "dispatch": return dispatch();
            case "stubs": return stubs();
            case "adapters": return adapters();
            case "osr": return osr(words);
            case "deoptimize": return deoptimize();
            case "handles": return handles();
            case "jni": return jni(words[1]);
            case "signal": return signal(words[1]);
            case "clock": return clock();
            case "exceptions": return exceptions();
            case "deep": return deep(Integer.parseInt(words[1]));
            case "overloads": return overloaded(1) + overloaded(1L);
            default:
                Thread.sleep(5);
                return 0;
        }
    }

    private static long calls(int n) { return n < 2 ? n : calls(n - 1) + calls(n - 2); }

    private static long dispatch() {
        long sum = 0;
        for (int i = 0; i < 100_000; i++) {
            Shape shape = shapes[i % 3];
            sum += shape.area() + shapes[(i + 1) % 3].sides();
        }
        return sum;
    }

    private static long stubs() {
        double sum = 0;
        for (int i = 1; i < 2_000; i++) {
            System.arraycopy(bytes, 0, bytes, 1 + (i & 7), 2048);
            Arrays.fill(bytes, (byte) i);
            sum += Math.sin(i) + Math.exp(1.0 / i) + Math.pow(i, 0.3) + (int) (Double.NaN * i);
            escape = new Object[i & 63];
        }
        return (long) sum;
    }

    // The tests keep neverCompiled out of the JIT, and tiny from being inlined.
    private static long adapters() {
        long sum = 0;
        for (int i = 0; i < 50_000; i++) {
            sum += neverCompiled(sum, i, 1, 2, 3, 4, 5, 6);
        }
        return sum;
    }

    private static long neverCompiled(long a, long b, int c, int d, int e, int f, int g, int h) {
        return tiny(a + b + c + d + e + f + g + h);
    }

    private static long tiny(long x) { return x & 255; }

    private static long osr(String[] words) {
        long x = 1;
        while (task == words) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }

    private static long deoptimize() throws Exception {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Frames.class.getResourceAsStream("Frames$Fickle.class")) {
            for (int b; (b = in.read()) >= 0;) {
                code.write(b);
            }
        }
        Class<?> fresh = new ClassLoader(null) {
            Class<?> define() { return defineClass(null, code.toByteArray(), 0, code.size()); }
        }.define();
        return ((LongSupplier) fresh.getConstructor().newInstance()).getAsLong();
    }

    private static long handles() throws Throwable {
        long x = 0;
        for (int i = 0; i < 100_000; i++) {
            x += (long) handle.invokeExact(x);
        }
        return x;
    }

    @SuppressWarnings("restricted")
    private static void load(String library) {
        if (!libraryLoaded) {
            System.load(library);
            libraryLoaded = true;
        }
    }

    private static long jni(String library) {
        load(library);
        return down(2);
    }

    private static native long down(int levels);

    private static long up(int levels) { return levels == 0 ? calls(10) : down(levels - 1); }

    private static long signal(String library) {
        load(library);
        return raise();
    }

    private static native long raise();

    private static long clock() {
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += System.nanoTime();
        }
        return sum;
    }

    private static long exceptions() {
        long caught = 0;
        for (int i = 0; i < 200; i++) {
            try {
                fail(6, i % 2 == 0 ? null : bytes);
            } catch (NullPointerException | IllegalStateException e) {
                caught++;
            }
        }
        return caught;
    }

    private static synchronized int fail(int depth, byte[] maybe) {
        if (depth == 0 && maybe.length > 0) {
            throw new IllegalStateException();
        }
        return fail(depth - 1, maybe) + 1;
    }

    private static long deep(int depth) { return depth == 0 ? overloaded(1L) : deep(depth - 1) + 1; }

    private static long overloaded(int x) {
        LongSupplier lambda = () -> calls(20) + x;
        return lambda.getAsLong();
    }

    private static long overloaded(long x) { return calls(22) + x; }
}
