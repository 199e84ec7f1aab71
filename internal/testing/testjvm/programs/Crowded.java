import java.util.concurrent.locks.LockSupport;

/** Two threads keep a core busy each, 40 frames deep, while 200 others wake once a second. */
public final class Crowded {
    private static volatile double sink;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 202; i++) {
            Thread thread = new Thread(i < 2 ? Crowded::compute : Crowded::doze, "crowd-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static void compute() {
        while (true) {
            descend(40);
        }
    }

    private static void descend(int depth) {
        sink = Double.parseDouble(Double.toString(Math.sqrt(depth)));
        if (depth > 0) {
            descend(depth - 1);
        }
    }

    private static void doze() {
        while (true) {
            LockSupport.parkNanos(1_000_000_000);
        }
    }
}
