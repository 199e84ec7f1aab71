import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.concurrent.Semaphore;
import java.util.function.LongUnaryOperator;

/**
 * An idle program to attach to. It answers each line with that line, after doing what it says:
 * "heat" runs Hot until it is compiled, "churn" does so in a class loader that it then drops,
 * "flood" does that 50 times, "crowd" starts threads with deep stacks, and "exit" ends the program.
 */
public final class Attachee {
    private static volatile long sink;

    public static final class Hot implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            long[] box = {x};
            return new long[] {box[0] + 1}[0];
        }
    }

    private static final class Disposable extends ClassLoader {
        LongUnaryOperator newHot() throws IOException, ReflectiveOperationException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (InputStream in = Attachee.class.getResourceAsStream("Attachee$Hot.class")) {
                for (int b = in.read(); b >= 0; b = in.read()) {
                    bytes.write(b);
                }
            }
            Class<?> copy = defineClass(null, bytes.toByteArray(), 0, bytes.size());
            return (LongUnaryOperator) copy.getConstructor().newInstance();
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line = in.readLine(); line != null && !line.equals("exit"); line = in.readLine()) {
            if (line.equals("heat")) {
                heat(new Hot());
            } else if (line.equals("churn")) {
                heat(new Disposable().newHot());
                System.gc();
            } else if (line.equals("flood")) {
                for (int i = 0; i < 50; i++) {
                    heat(new Disposable().newHot());
                }
                System.gc();
                heat(new Disposable().newHot());
            } else if (line.equals("crowd")) {
                crowd();
            }
            System.out.println(line);
        }
        System.out.println("bye");
    }

    private static void crowd() throws InterruptedException {
        Semaphore arrived = new Semaphore(0);
        for (int i = 0; i < 40; i++) {
            Thread thread = new Thread(() -> descend(500, arrived));
            thread.setDaemon(true);
            thread.start();
            arrived.acquire();
        }
    }

    private static void descend(int depth, Semaphore arrived) {
        if (depth > 0) {
            descend(depth - 1, arrived);
        }
        arrived.release();
        new Semaphore(0).acquireUninterruptibly();
    }

    private static void heat(LongUnaryOperator hot) {
        for (int i = 0; i < 20_000; i++) {
            sink = hot.applyAsLong(i);
        }
    }
}
