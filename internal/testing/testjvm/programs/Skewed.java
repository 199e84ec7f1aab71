import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Paths;
import jdk.jfr.Configuration;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Records itself to the file args[1] while it does what args[0] says, of which JFR's events give a false picture. */
public final class Skewed {
    @Name("datadog.ExecutionSample")
    static final class OfDatadog extends Event {}

    @Name("com.oracle.jdk.ExecutionSample")
    static final class OfJdk9 extends Event {}

    @Name("shop.Order")
    static final class Order extends Event {}

    interface Work {
        void run() throws Exception;
    }

    private static final Object LOCK = new Object();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        for (int i = 0; args[0].equals("allocate") && i < 400_000; i++) {
            sink = new byte[10_000];
        }
        try (Recording recording = new Recording(Configuration.getConfiguration("profile"))) {
            recording.start();
            run(args[0]);
            recording.stop();
            recording.dump(Paths.get(args[1]));
        }
    }

    private static void run(String kind) throws Exception {
        if (kind.equals("convoy")) {
            repeat(8, Skewed::sleepInLock);
        } else if (kind.equals("busy-convoy")) {
            repeat(8, Skewed::sleepInLock);
            repeat(1, Skewed::spin);
        } else if (kind.equals("read")) {
            ServerSocket server = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
            sink = server;
            repeat(20, () -> read(server));
            repeat(1, Skewed::spin);
        } else if (kind.equals("allocate")) {
            for (int i = 0; i < 100_000; i++) {
                sink = new byte[1000 - 16];
                if (i % 100 == 0) {
                    Thread.sleep(1);
                }
            }
            return;
        } else if (kind.equals("throw")) {
            for (int i = 0; i < 90_000; i++) {
                sink = new IllegalStateException();
                if (i % 30 == 0) {
                    Thread.sleep(1);
                }
            }
            return;
        } else {
            for (int i = 0; i < 500; i++) {
                (kind.equals("datadog") ? new OfDatadog() : new OfJdk9()).commit();
                new Order().commit();
            }
            return;
        }
        Thread.sleep(5000);
    }

    private static void repeat(int threads, Work work) {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> {
                try {
                    while (true) {
                        work.run();
                    }
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, (threads == 1 ? "spinner-" : "worker-") + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    private static void sleepInLock() throws InterruptedException {
        synchronized (LOCK) {
            Thread.sleep(30);
        }
        Thread.sleep(1);
    }

    private static void read(ServerSocket server) throws IOException {
        try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
            socket.getInputStream().read();
        }
    }

    private static volatile long spun;

    private static void spin() {
        for (int i = 0; i < 1000; i++) {
            spun += i;
        }
    }
}
