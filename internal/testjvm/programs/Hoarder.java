import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;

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

    static SoftReference<List<Order>> spare;

    static <C extends java.util.Collection<Order>> C fill(C orders, int count) {
        for (int i = 0; i < count; i++) {
            orders.add(new Order(i, 1000));
        }
        return orders;
    }

    static void work(int count, CountDownLatch filled) {
        List<Order> batch = fill(new ArrayList<>(), count);
        filled.countDown();
        while (!batch.isEmpty()) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static void hoard(String way, int count) throws InterruptedException {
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
                Thread worker = new Thread(() -> work(count, filled), "batch-worker");
                worker.setDaemon(true);
                worker.start();
                filled.await();
                break;
            default:
                throw new IllegalArgumentException(way);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println("ready");
        for (Scanner in = new Scanner(System.in); in.hasNext();) {
            hoard(in.next(), in.nextInt());
            System.out.println("done");
        }
    }
}
