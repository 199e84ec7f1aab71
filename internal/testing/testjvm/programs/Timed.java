import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Makes known calls when told to, and knows by its own clock how long they took. */
public class Timed {
    interface Shape {
        int area();
    }

    static class Square implements Shape {
        @Override
        public int area() {
            return 4;
        }
    }

    static class Circle implements Shape {
        @Override
        public int area() {
            return 3;
        }
    }

    static class Base {
        Base(int n) {
            leaf(n);
            if (n % 4 == 1) {
                throw new IllegalStateException("in super");
            }
        }
    }

    static class Derived extends Base {
        Derived(int n) {
            super(n % 4 == 0 ? refuse() : new AtomicLong(n).intValue());
            if (n % 4 == 2) {
                throw new IllegalStateException("after super");
            }
        }

        static int refuse() {
            throw new IllegalStateException("before super");
        }
    }

    /** Also loaded by loaders that know nothing of the application's. */
    public static class Plugin {
        public static int work() {
            return 1;
        }
    }

    public static class Sandboxed {
        public static int work() {
            return 1;
        }
    }

    static final Map<String, Long> NANOS = new TreeMap<>();
    static final AtomicLong BEATS = new AtomicLong();
    static final Shape[] SHAPES = {new Square(), new Circle()};
    static CountDownLatch entered;
    static CountDownLatch gate;
    static Thread held;
    static volatile String heldResult;
    static int guarded;
    static Thread heart;
    static Method plugin;
    static Method sandboxed;
    static Instrumentation instrumentation;
    static volatile int edition;

    static void clock(String name, long start) {
        NANOS.put(name, NANOS.getOrDefault(name, 0L) + System.nanoTime() - start);
    }

    static void outer() throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(10);
        inner(5);
        inner(15);
        clock("outer", start);
    }

    static void inner(long millis) throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(millis);
        clock("inner", start);
    }

    static void recurse(int depth, boolean outermost) throws InterruptedException {
        long start = System.nanoTime();
        Thread.sleep(8);
        if (depth > 1) {
            recurse(depth - 1, false);
        }
        if (outermost) {
            clock("recurse", start);
        }
    }

    static int leaf(int n) {
        return n + 1;
    }

    static int thrower(int n) {
        if (n % 2 == 0) {
            throw new IllegalArgumentException();
        }
        return n;
    }

    static int catcher(int n) {
        try {
            return thrower(n);
        } catch (IllegalArgumentException e) {
            return -1;
        }
    }

    static synchronized void locked() {
        synchronized (Timed.class) {
            guarded = leaf(guarded);
        }
    }

    static void yielding() {
        Thread.yield();
        leaf(0);
    }

    static int overflow(int n) {
        return overflow(n + 1) + 1;
    }

    static int deep(int depth) {
        if (depth > 0) {
            return deep(depth - 1);
        }
        BitSet bits = new BitSet();
        for (int i = 0; i < 10; i++) {
            bits.set(i, 100 * i);
            bits.flip(i);
            bits.clear(i, 50 * i);
            bits.xor((BitSet) bits.clone());
            bits.or(BitSet.valueOf(bits.toLongArray()));
            bits.and(bits.get(0, bits.size() + bits.nextSetBit(0) + bits.nextClearBit(0) + bits.cardinality()));
        }
        return bits.length();
    }

    static int shapes() {
        Runnable lambda = () -> leaf(1);
        lambda.run();
        return SHAPES[0].area() + SHAPES[1].area() + new ArrayList<String>().size();
    }

    static String hold() throws InterruptedException {
        entered.countDown();
        gate.await();
        return "held " + leaf(41);
    }

    static native void missing();

    /** Returns the bytecode index of its own call, which probes move. */
    static int marker() throws Exception {
        return callersIndex();
    }

    static int callersIndex() throws Exception {
        if (System.getProperty("java.specification.version").equals("1.8")) {
            Class<?> unsafe = Class.forName("sun.misc.Unsafe");
            Field instance = unsafe.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            Method read = unsafe.getMethod("getObject", Object.class, long.class);
            Object[] backtrace = (Object[]) read.invoke(instance.get(null), new Throwable(), 12L);
            return ((int[]) backtrace[1])[1] >>> 16;
        }
        Class<?> walker = Class.forName("java.lang.StackWalker");
        List<Object> frames = new ArrayList<>();
        Consumer<Object> add = frames::add;
        walker.getMethod("forEach", Consumer.class).invoke(walker.getMethod("getInstance").invoke(null), add);
        return (Integer) Class.forName("java.lang.StackWalker$StackFrame").getMethod("getByteCodeIndex").invoke(frames.get(1));
    }

    static String greeting() {
        return "as written";
    }

    /** As another agent, it changes the greeting to what it is told. */
    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> type, ProtectionDomain domain, byte[] bytes) {
                if (type != Timed.class) {
                    return null;
                }
                String text = new String(bytes, StandardCharsets.ISO_8859_1);
                return text.replace("AS WRITTEN".toLowerCase(), "changed: " + edition).getBytes(StandardCharsets.ISO_8859_1);
            }
        }, true);
    }

    /** Returns the bytes in use in the heap and in metaspace, after a collection. */
    static String footprint() {
        System.gc();
        System.gc();
        long heap = 0;
        long metaspace = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            // What is in use now would count the buffers that threads have taken since, whose size varies.
            heap += pool.getCollectionUsage() != null ? pool.getCollectionUsage().getUsed() : 0;
            metaspace += pool.getName().equals("Metaspace") ? pool.getUsage().getUsed() : 0;
        }
        return heap + " " + metaspace;
    }

    static void onThreads(int count, boolean virtual, Runnable work) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            if (virtual) {
                threads.add((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work));
            } else {
                threads.add(new Thread(work));
                threads.get(i).start();
            }
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static Method isolated(String name, boolean strict) throws Exception {
        URL[] path = {Timed.class.getProtectionDomain().getCodeSource().getLocation()};
        ClassLoader loader = new URLClassLoader(path, null) {
            @Override
            protected Class<?> loadClass(String wanted, boolean resolve) throws ClassNotFoundException {
                if (strict && !wanted.equals(name) && !wanted.equals("java.lang.Object")) {
                    throw new ClassNotFoundException(wanted);
                }
                return super.loadClass(wanted, resolve);
            }
        };
        return Class.forName(name, true, loader).getMethod("work");
    }

    static Object run(String verb, int count) throws Exception {
        switch (verb) {
            case "sleeps":
                NANOS.clear();
                for (int i = 0; i < count; i++) {
                    outer();
                    long start = System.nanoTime();
                    inner(5);
                    clock("direct", start);
                    recurse(3, true);
                }
                return NANOS.get("outer") + " " + NANOS.get("inner") + " " + NANOS.get("recurse") + " " + NANOS.get("direct");
            case "threads":
                onThreads(4, false, () -> {
                    for (int i = 0; i < count; i++) {
                        locked();
                    }
                });
                return guarded;
            case "platform":
            case "virtual":
                onThreads(count, verb.equals("virtual"), Timed::yielding);
                return "done";
            case "overflow":
                try {
                    return overflow(0);
                } catch (StackOverflowError e) {
                    return "overflowed";
                }
            case "deep":
                return deep(count);
            case "hold":
                entered = new CountDownLatch(1);
                gate = new CountDownLatch(1);
                held = new Thread(() -> {
                    try {
                        heldResult = hold();
                    } catch (InterruptedException e) {
                        heldResult = e.toString();
                    }
                });
                held.start();
                entered.await();
                return "holding";
            case "release":
                gate.countDown();
                held.join();
                return heldResult;
            case "beats":
                return BEATS.get();
            case "marker":
                return marker();
            case "greeting":
                return greeting();
            case "edit":
                edition = count;
                instrumentation.retransformClasses(Timed.class);
                return greeting();
            case "footprint":
                return footprint();
            case "ping":
                return verb;
            case "heart":
                return Thread.class.getMethod("getId").invoke(heart);
            default:
                int sum = 0;
                for (int i = 0; i < count; i++) {
                    sum += once(verb, i);
                }
                return sum;
        }
    }

    static int once(String verb, int i) throws Exception {
        switch (verb) {
            case "leaf":
                return leaf(0);
            case "throw":
                return catcher(i) < 0 ? 1 : 0;
            case "construct":
                try {
                    return new Derived(i) == null ? 0 : 1;
                } catch (IllegalStateException e) {
                    return 0;
                }
            case "shapes":
                return shapes();
            case "plugin":
                return Plugin.work() + (Integer) plugin.invoke(null) + (Integer) sandboxed.invoke(null);
            case "jdk":
                new AtomicLongArray(1).getAndAdd(0, 1);
                return new BitSet().previousClearBit(0) + new java.sql.Timestamp(0).getNanos() + 1;
            default:
                throw new IllegalArgumentException(verb);
        }
    }

    public static void main(String[] args) throws Exception {
        plugin = isolated("Timed$Plugin", false);
        sandboxed = isolated("Timed$Sandboxed", true);
        for (String verb : new String[] {"construct", "shapes", "plugin", "jdk"}) {
            run(verb, 4);
        }
        clock("", 0);
        heart = new Thread(() -> {
            while (true) {
                BEATS.incrementAndGet();
                LockSupport.parkNanos(1_000_000);
            }
        }, "heart");
        heart.setDaemon(true);
        heart.start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = (line + " 1").split(" ");
            System.out.println(run(words[0], Integer.parseInt(words[1])));
        }
    }
}
