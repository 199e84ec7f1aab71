import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.Timer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Threads that have no work, in all the usual ways, and a pool that grows to its size. None of them is stuck. */
public final class Quiet {
    private static final BlockingQueue<Object> inbox = new LinkedBlockingQueue<>();
    private static final CountDownLatch shutdown = new CountDownLatch(1);
    private static final Object signal = new Object();

    private static void start(String name, int count, Callable<?> work) {
        for (int i = 0; i < count; i++) {
            new Thread(() -> {
                try {
                    work.call();
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            }, count == 1 ? name : name + "-" + i).start();
        }
    }

    private static Object acceptInTurn(ServerSocket server) throws IOException {
        while (true) {
            Socket client;
            synchronized (server) {
                client = server.accept();
            }
            start("connection-" + client.getPort(), 1, () -> converse(client));
        }
    }

    private static int converse(Socket client) throws Exception {
        client.getInputStream().read();
        Thread.sleep(50);
        client.getOutputStream().write('!');
        return client.getInputStream().read();
    }

    private static int subscribe(ServerSocket server, CountDownLatch subscribed) throws IOException {
        try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
            socket.getOutputStream().write('?');
            socket.getInputStream().read();
            subscribed.countDown();
            return socket.getInputStream().read();
        }
    }

    public static void main(String[] args) throws Exception {
        ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        CountDownLatch subscribed = new CountDownLatch(6);
        start("acceptor", 4, () -> acceptInTurn(server));
        start("subscriber", 6, () -> subscribe(server, subscribed));
        start("selector", 3, () -> Selector.open().select());
        start("keeper", 3, () -> shutdown.await(1, TimeUnit.DAYS));
        start("server", 1, () -> new CompletableFuture<>().get());
        start("listener", 4, () -> {
            synchronized (signal) {
                signal.wait();
                return null;
            }
        });
        ExecutorService consumers = Executors.newFixedThreadPool(8);
        for (int i = 0; i < 8; i++) {
            consumers.submit(inbox::take);
        }
        new Timer("timer");
        CompletableFuture.runAsync(inbox::size).get();
        ExecutorService growing = Executors.newFixedThreadPool(2000);
        Executors.newScheduledThreadPool(4).scheduleAtFixedRate(() -> growing.execute(inbox::size), 0, 150, TimeUnit.MILLISECONDS);
        subscribed.await();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
        System.exit(0);
    }
}
