import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;

/**
 * Virtual threads that wait in known ways. JDK 21+. Each argument, and each line of input, is one of the commands in
 * obey, with its words joined by colons.
 */
public final class Swarm {
    private static final class Gate {}

    private static final class Left {}

    private static final class Right {}

    private interface Body {
        void run() throws Exception;
    }

    private static final Queue<Thread> waiting = new ConcurrentLinkedQueue<>();
    private static final List<Object> kept = new ArrayList<>();
    private static final AtomicLongArray spent = new AtomicLongArray(3);
    private static final Object[] garbage = new Object[1 << 14];

    public static void main(String[] args) throws Exception {
        for (String command : args) {
            obey(command.split(":"));
        }
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            System.out.println(obey(line.split(":")));
        }
        System.exit(0);
    }

    private static String obey(String[] words) throws Exception {
        int count = words.length > 1 && words[1].matches("\\d+") ? Integer.parseInt(words[1]) : 1;
        String answer = "done";
        switch (words[0]) {
            case "park" -> park(count);
            case "executors" -> executors(count);
            case "scopes" -> scopes(count);
            case "locks" -> locks(count);
            case "deadlocks" -> deadlocks();
            case "pin" -> pin(count);
            case "sockets" -> answer = sockets(count);
            case "futures" -> futures(count);
            case "unique" -> IntStream.range(0, count).forEach(i -> start("request " + UUID.randomUUID(), Swarm::parks));
            case "collect" -> System.gc();
            case "calls" -> calls(count, words[2]);
            case "split" -> split(count);
            case "clock" -> answer = spent.get(0) + " " + spent.get(1) + " " + spent.get(2);
            case "roam" -> roam(count);
            case "churn" -> churn(count);
            case "dump" -> dump(words[1]);
            default -> throw new IllegalArgumentException(words[0]);
        }
        for (Thread thread : waiting) {
            settle(thread);
        }
        return answer;
    }

    /** Thread n of a kind waits n % 7 + 1 frames deep. The kinds come in turn: 40%, 30%, 20% and 10%. */
    private static void park(int count) {
        for (int i = 0; i < count; i++) {
            int depth = i % 7;
            switch (i % 10) {
                case 0, 1, 2, 3 -> start("park-" + i, () -> descend(depth, Swarm::parks));
                case 4, 5, 6 -> start("sleep-" + i, () -> descend(depth, Swarm::sleeps));
                case 7, 8 -> start("future-" + i, () -> descend(depth, Swarm::joins));
                default -> start("a name that is rather too long to be fetched along with its header, née 名-" + i, () -> descend(depth, Swarm::parks));
            }
        }
    }

    private static void descend(int depth, Body then) throws Exception {
        if (depth == 0) {
            then.run();
        } else {
            descend(depth - 1, then);
        }
    }

    private static void parks() {
        while (true) {
            LockSupport.park();
        }
    }

    private static void sleeps() throws InterruptedException {
        Thread.sleep(1L << 40);
    }

    private static void joins() {
        new CompletableFuture<Void>().join();
    }

    /** One large executor with unnamed threads, so many small ones with two each, and a pool. */
    private static void executors(int count) {
        ExecutorService large = Executors.newThreadPerTaskExecutor(factory(""));
        for (int i = 0; i < count; i++) {
            large.execute(Swarm::parks);
            ExecutorService small = Executors.newThreadPerTaskExecutor(factory("small-" + i));
            small.execute(Swarm::parks);
            small.execute(Swarm::joins);
            kept.add(small);
        }
        ExecutorService pool = Executors.newFixedThreadPool(1, factory("pooled"));
        pool.execute(Swarm::parks);
        ExecutorService platform = Executors.newThreadPerTaskExecutor(Thread.ofPlatform().name("platform").factory());
        platform.execute(Swarm::parks);
        kept.addAll(List.of(large, pool, platform));
    }

    /** Each owner has a scope with two forks, one of which has a scope with one more. */
    private static void scopes(int count) throws Exception {
        int expected = waiting.size() + 4 * count + 3;
        Body owner = () -> scope(Swarm::parks, () -> scope(Swarm::sleeps));
        for (int i = 0; i < count; i++) {
            start("scope-" + i, owner);
        }
        Thread.ofPlatform().name("scope-platform").start(unchecked(owner));
        while (waiting.size() < expected) {
            Thread.sleep(5);
        }
    }

    // By reflection, since the class is a preview and differs between JDKs.
    private static void scope(Body... forks) throws Exception {
        Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
        Object scope = type.isInterface() ? type.getMethod("open").invoke(null) : type.getConstructor().newInstance();
        for (Body fork : forks) {
            Callable<Void> task = () -> {
                waiting.add(Thread.currentThread());
                fork.run();
                return null;
            };
            type.getMethod("fork", Callable.class).invoke(scope, task);
        }
        type.getMethod("join").invoke(scope);
    }

    /** Before JDK 24, each thread at a monitor takes a carrier, so those are few. */
    private static void locks(int count) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        Gate gate = new Gate();
        Object signal = new Object();
        settle(start("lock-owner", () -> holding(lock, Swarm::sleeps)));
        settle(start("monitor-owner", () -> inside(gate, Swarm::sleeps)));
        for (int i = 0; i < count; i++) {
            start("lock-waiter-" + i, () -> holding(lock, Swarm::parks));
        }
        for (int i = 0; i < (Runtime.version().feature() < 24 ? 2 : count); i++) {
            start("monitor-waiter-" + i, () -> inside(gate, Swarm::parks));
        }
        start("notified-never", () -> inside(signal, signal::wait));
        settle(Thread.ofPlatform().name("platform-at-lock").start(unchecked(() -> holding(lock, Swarm::parks))));
        settle(Thread.ofPlatform().name("platform-at-monitor").start(unchecked(() -> inside(gate, Swarm::parks))));
    }

    private static void holding(ReentrantLock lock, Body body) throws Exception {
        lock.lock();
        body.run();
    }

    private static void inside(Object monitor, Body body) throws Exception {
        synchronized (monitor) {
            body.run();
        }
    }

    /** Two virtual threads at monitors, and a virtual and a platform thread at locks. */
    private static void deadlocks() throws Exception {
        Object left = new Left();
        Object right = new Right();
        ReentrantLock first = new ReentrantLock();
        ReentrantLock second = new ReentrantLock();
        CompletableFuture<Void> go = new CompletableFuture<>();
        Body never = Swarm::parks;
        List<Thread> threads = List.of(
            start("left", () -> inside(left, () -> after(go, () -> inside(right, never)))),
            start("right", () -> inside(right, () -> after(go, () -> inside(left, never)))),
            start("virtual-half", () -> holding(first, () -> after(go, () -> holding(second, never)))),
            Thread.ofPlatform().name("platform-half").start(unchecked(() -> holding(second, () -> after(go, () -> holding(first, never))))));
        for (Thread thread : threads) {
            settle(thread);
        }
        go.complete(null);
        while (!first.hasQueuedThreads() || !second.hasQueuedThreads()
                || threads.get(0).getState() != Thread.State.BLOCKED || threads.get(1).getState() != Thread.State.BLOCKED) {
            Thread.sleep(5);
        }
    }

    private static void after(CompletableFuture<Void> go, Body body) throws Exception {
        go.join();
        body.run();
    }

    /** Pins one thread in a class initializer, which every JDK does, and the rest in monitors, which those before 24 do. */
    private static void pin(int count) throws Exception {
        settle(start("initializer", () -> kept.add(SlowToLoad.VALUE)));
        for (int i = 1; i < count; i++) {
            start("synchronizer-" + i, () -> {
                descend(20, Thread::yield);
                descend(20, () -> {
                    Thread.yield();
                    inside(new Object(), Swarm::sleeps);
                });
            });
        }
    }

    private static final class SlowToLoad {
        static final Object VALUE = load();

        private static Object load() {
            unchecked(Swarm::sleeps).run();
            return "";
        }
    }

    /** Threads that read from a server that never answers. Returns its port. */
    private static String sockets(int count) throws Exception {
        ServerSocket server = new ServerSocket(0, count, InetAddress.getLoopbackAddress());
        for (int i = 0; i < count; i++) {
            Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
            kept.addAll(List.of(server, client, server.accept()));
            start("request-" + i, () -> fetch(client));
        }
        return String.valueOf(server.getLocalPort());
    }

    private static void fetch(Socket client) throws Exception {
        client.getInputStream().read();
    }

    /** Threads of both kinds that leave their sockets to the HTTP client's own thread. */
    private static void calls(int count, String port) {
        HttpClient client = HttpClient.newHttpClient();
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port)).build();
        Body call = () -> client.send(request, HttpResponse.BodyHandlers.discarding());
        for (int i = 0; i < count; i++) {
            start("caller-" + i, call);
        }
        Thread.ofPlatform().name("platform-caller").start(unchecked(call));
    }

    /** Threads that wait for one future after another, and threads whose future never completes. */
    private static void futures(int count) {
        for (int i = 0; i < count; i++) {
            start("forgotten-" + i, Swarm::joins);
            Thread.ofVirtual().name("served-" + i).start(() -> {
                while (true) {
                    new CompletableFuture<String>().completeOnTimeout("", 20, TimeUnit.MILLISECONDS).join();
                }
            });
        }
    }

    /** Each thread spends 60%, 30% and 10% of its time in three methods, or what the command clock says. */
    private static void split(int count) {
        for (int i = 0; i < count; i++) {
            long offset = 1000L * i / count;
            Thread.ofVirtual().name("split-" + i).start(unchecked(() -> {
                Thread.sleep(offset);
                Body[] phases = {Swarm::sixty, Swarm::thirty, Swarm::ten};
                for (int phase = 0; ; phase = (phase + 1) % phases.length) {
                    long began = System.nanoTime();
                    phases[phase].run();
                    spent.addAndGet(phase, System.nanoTime() - began);
                }
            }));
        }
    }

    private static void sixty() throws InterruptedException {
        Thread.sleep(600);
    }

    private static void thirty() throws InterruptedException {
        Thread.sleep(300);
    }

    private static void ten() throws InterruptedException {
        Thread.sleep(100);
    }

    /** Thread n naps by turns under n % 5 + 3 frames of east and n % 3 + 1 frames of west, and yields on the way. */
    private static void roam(int count) {
        for (int i = 0; i < count; i++) {
            int n = i;
            Thread.ofVirtual().name("roam-" + i).start(() -> {
                while (true) {
                    east(n % 5 + 3);
                    west(n % 3 + 1);
                }
            });
        }
    }

    private static void east(int depth) {
        if (depth > 1) {
            east(depth - 1);
        } else {
            LockSupport.parkNanos(3_000_000);
        }
    }

    private static void west(int depth) {
        if (depth > 1) {
            Thread.yield();
            west(depth - 1);
        } else {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Makes garbage and short-lived threads without end, and asks for a full collection every so many rounds. */
    private static void churn(int rounds) {
        Thread.ofPlatform().name("churn").start(unchecked(() -> {
            for (int round = 1; ; round++) {
                for (int i = 0; i < 2000; i++) {
                    garbage[(round * 2000 + i) & (garbage.length - 1)] = new byte[500];
                }
                Thread last = null;
                for (int i = 0; i < 50; i++) {
                    int depth = i % 7;
                    last = Thread.ofVirtual().name("brief-" + i).start(unchecked(() -> descend(depth, Swarm::naps)));
                }
                last.join();
                if (round % rounds == 0) {
                    System.gc();
                }
            }
        }));
    }

    private static void naps() {
        LockSupport.parkNanos(500_000);
    }

    /** Writes what jcmd's Thread.dump_to_file does, and beside it the states, which the dump of JDK 21 lacks. */
    private static void dump(String file) throws Exception {
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpThreads(file, HotSpotDiagnosticMXBean.ThreadDumpFormat.JSON);
        Files.write(Path.of(file + ".states"), waiting.stream().map(thread -> thread.threadId() + " " + thread.getState()).toList());
    }

    private static ThreadFactory factory(String name) {
        return task -> {
            Thread thread = Thread.ofVirtual().name(name).unstarted(task);
            waiting.add(thread);
            return thread;
        };
    }

    private static Thread start(String name, Body body) {
        Thread thread = factory(name).newThread(unchecked(body));
        thread.start();
        return thread;
    }

    private static Runnable unchecked(Body body) {
        return () -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    private static void settle(Thread thread) throws InterruptedException {
        while (thread.getState() == Thread.State.RUNNABLE || thread.getState() == Thread.State.NEW) {
            Thread.sleep(2);
        }
    }
}
