import java.util.concurrent.locks.LockSupport;

/** Virtual threads that yield deep in a recursion, so that most of their frames stay in the heap. JDK 21+. */
public final class Virtual {
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"orders", "billing"}) {
            Thread.ofVirtual().name(name).start(() -> sink += name.equals("orders") ? orders(30) : billing(20));
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static long orders(int depth) { return depth == 0 ? serve() : orders(depth - 1) + 1; }

    private static long billing(int depth) {
        long sum = 0;
        // This one returns now and then, so it also runs with compiled frames in the heap.
        do {
            sum += depth == 0 ? step() : billing(depth - 1);
        } while (depth == 20);
        return sum;
    }

    private static long serve() {
        while (true) {
            sink += step();
        }
    }

    private static long step() {
        Thread.yield();
        long x = spin();
        LockSupport.parkNanos(1000);
        return x + spin();
    }

    private static long spin() {
        long x = sink | 1;
        for (int i = 0; i < 100_000; i++) {
            x = x * 31 + (x >>> 7);
        }
        return x;
    }
}
