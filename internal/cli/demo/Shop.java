package shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.zip.Deflater;

/**
 * A small web shop on loopback that has an outage every minute, and the usual lesser troubles. It prints the ports of its
 * pages and of its orders, and ends when its standard input does.
 */
public final class Shop {
    private final Catalog catalog = new Catalog();
    private final Pricing pricing = new Pricing();
    private final Inventory inventory = new Inventory();
    private final Sessions sessions = new Sessions();

    public static void main(String[] args) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        Shop shop = new Shop();
        HttpServer pages = listen("http-exec-", 6);
        pages.createContext("/search", shop::search);
        pages.createContext("/checkout", shop::checkout);
        HttpServer orders = listen("order-exec-", 20);
        orders.createContext("/order", new Orders(new Rates(RatesServer.start()))::place);
        every(20_000, "sales-report", new Report(shop.catalog)::publish);
        every(250, "stock-audit", shop.inventory::audit);
        System.out.println("ready " + pages.getAddress().getPort() + " " + orders.getAddress().getPort());
        while (System.in.read() >= 0) {
            continue;
        }
        System.exit(0);
    }

    private static HttpServer listen(String name, int threads) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 50);
        AtomicInteger number = new AtomicInteger();
        server.setExecutor(Executors.newFixedThreadPool(threads, job -> new Thread(job, name + number.incrementAndGet())));
        server.start();
        return server;
    }

    static void answer(HttpExchange exchange, String page) throws IOException {
        byte[] body = page.getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    private static void every(long millis, String name, Runnable job) {
        start(name, () -> {
            while (true) {
                LockSupport.parkNanos(millis * 500_000 + ThreadLocalRandom.current().nextLong(millis * 1_000_000));
                job.run();
            }
        });
    }

    static void start(String name, Runnable job) {
        Thread thread = new Thread(job, name);
        thread.setDaemon(true);
        thread.start();
    }

    private void search(HttpExchange exchange) throws IOException {
        List<Product> found = catalog.search(Catalog.COLOURS[ThreadLocalRandom.current().nextInt(Catalog.COLOURS.length)]);
        found.sort(Comparator.comparingLong(Product::cents));
        answer(exchange, sessions.remember(Page.render(found.subList(0, 40), 0)));
    }

    private void checkout(HttpExchange exchange) throws IOException {
        List<Product> cart = catalog.pick(ThreadLocalRandom.current(), 60);
        long total = pricing.total(cart);
        inventory.reserve(cart);
        answer(exchange, sessions.remember(Page.render(cart, total)));
    }
}

final class Orders {
    private final ConnectionPool database = new ConnectionPool(4);
    private final Rates rates;

    Orders(Rates rates) {
        this.rates = rates;
    }

    /** The outage: it keeps a database connection while it asks another server, which now and then hangs. */
    void place(HttpExchange exchange) throws IOException {
        database.borrow();
        try {
            rates.fetch();
        } finally {
            database.giveBack();
        }
        Shop.answer(exchange, "Thank you");
    }
}

final class ConnectionPool {
    private final Semaphore free;

    ConnectionPool(int size) {
        free = new Semaphore(size);
    }

    void borrow() {
        free.acquireUninterruptibly();
    }

    void giveBack() {
        free.release();
    }
}

final class Rates {
    private final int port;

    Rates(int port) {
        this.port = port;
    }

    /** Trouble: it waits for the answer without a timeout. */
    int fetch() {
        try (Socket server = new Socket(InetAddress.getLoopbackAddress(), port)) {
            server.getOutputStream().write('?');
            return server.getInputStream().read();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

/** Stands in for somebody else's service, on loopback. It gives no answer for the first 40 seconds of every minute. */
final class RatesServer {
    static int start() throws IOException {
        ServerSocket door = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        long began = System.nanoTime();
        Shop.start("rates-server", () -> {
            while (true) {
                try (Socket client = door.accept()) {
                    while ((System.nanoTime() - began) / 1_000_000_000 % 60 < 40) {
                        LockSupport.parkNanos(500_000_000);
                    }
                    client.getOutputStream().write(client.getInputStream().read());
                } catch (IOException e) {
                    continue; // the client has gone
                }
            }
        });
        return door.getLocalPort();
    }
}

final class Product {
    final int id;
    final String name;

    Product(int id, String name) {
        this.id = id;
        this.name = name;
    }

    long cents() {
        return 99 + id * 7919L % 20_000;
    }
}

final class Catalog {
    static final String[] COLOURS = {"red", "green", "blue", "black", "white"};
    private static final String[] THINGS = {"kettle", "lamp", "chair", "teapot", "rug", "clock", "vase"};
    final List<Product> products = new ArrayList<>();

    Catalog() {
        for (int id = 0; id < 12_000; id++) {
            products.add(new Product(id, COLOURS[id % COLOURS.length] + " " + THINGS[id % THINGS.length] + " no. " + id));
        }
    }

    /** Trouble: a regular expression where String.contains would do. */
    List<Product> search(String word) {
        Pattern pattern = Pattern.compile(".*" + word + ".*");
        List<Product> found = new ArrayList<>();
        for (Product product : products) {
            if (pattern.matcher(product.name).matches()) {
                found.add(product);
            }
        }
        return found;
    }

    List<Product> pick(Random random, int count) {
        List<Product> picked = new ArrayList<>();
        while (picked.size() < count) {
            picked.add(products.get(random.nextInt(products.size())));
        }
        return picked;
    }
}

final class Pricing {
    private final long[] coupons = new Random(1).longs(40_000).toArray();

    long total(List<Product> cart) {
        long total = 0;
        for (Product product : cart) {
            total += product.cents() * (100 - bestDiscount(product)) / 100;
        }
        return total;
    }

    /** Trouble: every coupon is tried on every product. */
    private long bestDiscount(Product product) {
        long best = 0;
        for (long coupon : coupons) {
            long code = scramble(coupon + product.id);
            if (code % 997 == 0) {
                best = Math.max(best, code % 30);
            }
        }
        return best;
    }

    private static long scramble(long value) {
        value *= 0x9e3779b97f4a7c15L;
        return (value ^ value >>> 29) & Long.MAX_VALUE;
    }
}

final class Inventory {
    private final Map<Integer, Integer> reserved = new HashMap<>();

    synchronized void reserve(List<Product> cart) {
        for (Product product : cart) {
            reserved.merge(product.id, 1, Integer::sum);
        }
    }

    /** Trouble: it waits for the warehouse while it holds the lock. */
    synchronized void audit() {
        LockSupport.parkNanos(70_000_000);
        reserved.clear();
    }
}

final class Page {
    /** Trouble: each += copies the whole page. */
    static String render(List<Product> products, long total) {
        String html = "<table>";
        for (Product product : products) {
            html += String.format("<tr><td>%s<td>%d", product.name, product.cents());
        }
        return html + "</table>" + total;
    }
}

final class Sessions {
    private final Deque<byte[]> pages = new ArrayDeque<>();

    /** Keeps the latest pages, which makes it the largest holder of the heap. */
    synchronized String remember(String page) {
        pages.add(page.getBytes());
        if (pages.size() > 1000) {
            pages.remove();
        }
        return page;
    }
}

final class Report {
    private final Catalog catalog;

    Report(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Trouble: a spike in native code, over by the time one looks. Rewind to it. */
    void publish() {
        byte[] table = Page.render(catalog.products.subList(0, 2000), 0).getBytes();
        long end = System.nanoTime() + 3_000_000_000L;
        while (System.nanoTime() < end) {
            compress(table);
        }
    }

    private static void compress(byte[] table) {
        Deflater deflater = new Deflater(Deflater.BEST_COMPRESSION);
        deflater.setInput(table);
        deflater.finish();
        byte[] packed = new byte[8192];
        while (!deflater.finished()) {
            deflater.deflate(packed);
        }
        deflater.end();
    }
}
