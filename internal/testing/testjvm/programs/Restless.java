import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;

/**
 * Never stops loading and unloading classes, starting threads, throwing and having code compiled. It answers each line
 * with that line once it has done so one more time, and prints nothing else.
 */
public final class Restless {
    // One copy of Task stays, so that a pattern finds the class at any moment.
    static final IntUnaryOperator LASTING = new Task();
    static volatile int sink;
    private static volatile long generations;

    public static final class Task implements IntUnaryOperator {
        @Override
        public int applyAsInt(int n) {
            List<String> words = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                words.add(Integer.toString(n + i));
            }
            return words.hashCode();
        }
    }

    private static final class Generation extends ClassLoader implements Runnable {
        private final IntUnaryOperator task;

        Generation(byte[] bytes) throws ReflectiveOperationException {
            task = (IntUnaryOperator) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }

        @Override
        public void run() {
            for (int i = 0; i < 3_000; i++) {
                step(task, i);
            }
            try {
                sink = Integer.parseInt("none");
            } catch (NumberFormatException expected) {
                sink = 0;
            }
        }
    }

    static void step(IntUnaryOperator task, int n) {
        sink = task.applyAsInt(n);
    }

    private static final class Churner extends Thread {
        @Override
        public void run() {
            try {
                for (byte[] bytes = taskBytes(); ; generations++) {
                    Thread thread = new Thread(new Generation(bytes));
                    thread.start();
                    thread.join();
                    if (generations % 20 == 0) {
                        System.gc();
                    }
                    Thread.sleep(10);
                }
            } catch (Throwable failure) {
                failure.printStackTrace();
                System.exit(1);
            }
        }
    }

    static byte[] taskBytes() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = Restless.class.getResourceAsStream("Restless$Task.class")) {
            for (int b = in.read(); b >= 0; b = in.read()) {
                bytes.write(b);
            }
        }
        return bytes.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        Thread churner = new Churner();
        churner.setDaemon(true);
        churner.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            for (long seen = generations; generations < seen + 2; ) {
                Thread.sleep(1);
            }
            System.out.println(line);
        }
    }
}
