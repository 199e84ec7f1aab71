import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.zip.Deflater;

/** A little of all that a flight recorder records. It ends when it reads a line. */
public class Flight {
    static final Object ledger = new Object(), left = new Object(), right = new Object();
    static final ReentrantLock stock = new ReentrantLock();
    static final List<Deflater> leaked = new ArrayList<>();
    static volatile long sink;
    static volatile Object kept;
    static volatile int rounds;

    interface Work {
        void run() throws Exception;
    }

    static void visit(int steps) {
        long x = sink;
        for (int i = 0; i < steps; i++) x = x * 31 + (x >>> 7) + i;
        sink = x;
    }

    static void visit(String name) {
        long x = sink;
        for (int i = 0; i < 1_000_000; i++) x = x * 17 + (x >>> 5) + name.length();
        sink = x;
    }

    static void descend(int depth) throws Exception {
        if (depth > 0) descend(depth - 1);
        else reserve();
    }

    static void compute() throws Exception {
        visit(3_000_000);
        visit("one");
        for (int i = 0; i < 200; i++) kept = new byte[4096];
        kept = new IllegalArgumentException("not thrown");
        if (rounds < 10) leaked.add(new Deflater());
        else new Deflater().end();
        Thread.sleep(10);
        rounds++;
    }

    static void book() throws Exception {
        synchronized (ledger) {
            Thread.sleep(40);
        }
        Thread.sleep(1);
    }

    static void reserve() throws Exception {
        stock.lock();
        try {
            Thread.sleep(40);
        } finally {
            stock.unlock();
        }
        Thread.sleep(1);
    }

    static void cross(Object first, Object second) throws Exception {
        synchronized (first) {
            Thread.sleep(100);
            synchronized (second) {
                sink++;
            }
        }
    }

    static void repeat(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                while (true) work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        repeat("worker-注文", Flight::compute);
        for (int i = 1; i <= 2; i++) {
            repeat("booker-" + i, Flight::book);
            repeat("reserver-" + i, () -> descend(100));
        }
        repeat("dead-a", () -> cross(left, right));
        repeat("dead-b", () -> cross(right, left));
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket peer = server.accept()) {
            repeat("caller", () -> client.getInputStream().read());
            for (long end = System.nanoTime() + 2_500_000_000L; rounds < 50 || System.nanoTime() < end; ) {
                Thread.sleep(100);
                peer.getOutputStream().write(1);
            }
            System.gc();
            System.out.println("ready");
            System.in.read();
            System.exit(0);
        }
    }
}
