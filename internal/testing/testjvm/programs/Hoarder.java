import java.lang.ref.SoftReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Keeps memory in the ways that programs leak it. Each line on standard input is a way and a number of orders. */
public final class Hoarder {
    static final class Order {
        final long id;
        final byte[] payload;

        Order(long id, int bytes) {
            this.id = id;
            this.payload = new byte[bytes];
        }
    }

    static final class Cache {
        static final Cache INSTANCE = new Cache();
        final Map<String, Order> entries = new HashMap<>();
    }

    static final class Audit {
        static final List<Order> trail = new LinkedList<>();
    }

    static final class Outbox {
        static final ConcurrentLinkedQueue<Order> pending = new ConcurrentLinkedQueue<>();
    }

    static final class Index {
        static final List<Order> all = new ArrayList<>();
    }

    static final class Service {
        final List<Order> recent = new ArrayList<>();
    }

    static final class Job implements Runnable {
        final Order order = new Order(0, 1000);

        @Override
        public void run() {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static final class Plugin {
        static final List<Order> state = fill(new ArrayList<>(), 100);
    }

    static final ThreadLocal<List<Order>> context = new ThreadLocal<>();
    static final Map<String, Object> beans = new HashMap<>();
    static final List<Object> plugins = new ArrayList<>();
    static final ExecutorService executor = Executors.newFixedThreadPool(1, Hoarder::daemon);
    static SoftReference<List<Order>> spare;

    static <C extends java.util.Collection<Order>> C fill(C orders, int count) {
        for (int i = 0; i < count; i++) {
            orders.add(new Order(i, 1000));
        }
        return orders;
    }

    static Thread daemon(Runnable work) {
        Thread thread = new Thread(work, "batch-worker");
        thread.setDaemon(true);
        return thread;
    }

    static void work(int count, CountDownLatch filled) {
        List<Order> batch = fill(new ArrayList<>(), count);
        filled.countDown();
        while (!batch.isEmpty()) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static void hoard(String way, int count) throws Exception {
        switch (way) {
            case "cache":
            case "small": // five objects for each order, of 68 bytes on average in a dump
                for (int i = 0; i < count; i++) {
                    Cache.INSTANCE.entries.put("order-" + i, new Order(i, way.equals("cache") ? 1000 : 136));
                }
                break;
            case "list":
                fill(Audit.trail, count);
                break;
            case "shared":
                Index.all.addAll(fill(Outbox.pending, count));
                break;
            case "soft":
                spare = new SoftReference<>(fill(new ArrayList<>(), count));
                break;
            case "local":
                CountDownLatch filled = new CountDownLatch(1);
                daemon(() -> work(count, filled)).start();
                filled.await();
                break;
            case "thread-local":
                ExecutorService pool = Executors.newFixedThreadPool(count / 20, Hoarder::daemon);
                for (int i = 0; i < count / 20; i++) {
                    pool.submit(() -> context.set(fill(new ArrayList<>(), 20))).get();
                }
                beans.put("pool", pool);
                break;
            case "bean":
                Service service = new Service();
                fill(service.recent, count);
                beans.put("service", service);
                break;
            case "jobs":
                for (int i = 0; i <= count; i++) {
                    executor.execute(new Job());
                }
                break;
            case "loaders":
                for (int i = 0; i < count / 100; i++) {
                    URL[] classes = {Hoarder.class.getProtectionDomain().getCodeSource().getLocation()};
                    plugins.add(Class.forName("Hoarder$Plugin", true, new URLClassLoader(classes, null)));
                }
                break;
            default:
                throw new IllegalArgumentException(way);
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (Scanner in = new Scanner(System.in); in.hasNext();) {
            hoard(in.next(), in.nextInt());
            System.out.println("done");
        }
    }
}
