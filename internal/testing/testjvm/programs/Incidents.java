import com.zaxxer.hikari.HikariDataSource;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.apache.coyote.ProtocolHandler;
import org.apache.tomcat.util.threads.VirtualThreadExecutor;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.web.embedded.tomcat.TomcatProtocolHandlerCustomizer;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * A web service with one fault, on Spring Boot, with a pool or virtual threads, or on Netty. It answers each line on
 * standard input with its port. A comment names the faults that each guilty line is guilty of.
 * Usage: java Incidents spring|virtual|netty FAULT BACKEND_PORT
 */
public final class Incidents {
    private static final AtomicLong requests = new AtomicLong();
    private static final Map<Long, Object> kept = new ConcurrentHashMap<>();
    private static final Pattern WORDS = Pattern.compile("(.*a){9}b");
    private static final Object accounts = new Object();
    private static final Object ledger = new Object();
    private static final MutableCallSite discount = new MutableCallSite(MethodHandles.constant(long.class, 1L));
    private static final MethodHandle DISCOUNT = discount.dynamicInvoker();
    private static String fault;
    private static int backend;
    private static HikariDataSource database;
    private static volatile Object latest;

    private static Object serve() throws Throwable {
        long id = requests.incrementAndGet();
        switch (fault) {
            case "regex": return validate("aaaaaaaaaaaaaaaaaaaaaaaaa" + id % 10);
            case "full-heap": case "garbage": return render();
            case "forced-gc": return tidy();
            case "cache": return remember(id);
            case "lock": return reprice();
            case "deadlock": return id % 2 == 0 ? transfer() : audit();
            case "pool": return order();
            case "backend": return fetchRate();
            case "parse": return parse();
            case "executor": return notifyCustomer();
            case "proxy": return wrap(id);
            case "file": return readTerms(id);
            case "hash": case "small-code-cache": return sign();
            case "long-loop": return id % 2 == 0 ? sum() : listOrders();
            case "dumps": return countThreads();
            case "call-site": return changeDiscount(id);
            case "queries": return query();
            default: return listOrders();
        }
    }

    private static String listOrders() {
        Map<String, Double> orders = new TreeMap<>();
        for (int i = 0; i < 8; i++) {
            orders.put(Long.toHexString(System.nanoTime()), i * 1.5);
        }
        return orders.toString();
    }

    private static boolean query() throws Exception {
        try (Connection connection = database.getConnection()) {
            return connection.createStatement().execute("select 1");
        }
    }

    private static boolean validate(String name) {
        return WORDS.matcher(name).matches(); // guilty: regex
    }

    private static int render() {
        for (int i = 0; i < 200; i++) {
            latest = new byte[32 << 10]; // guilty: garbage full-heap
        }
        return 0;
    }

    private static int tidy() {
        System.gc(); // guilty: forced-gc
        return 0;
    }

    private static int remember(long id) {
        kept.put(id, new byte[96 << 10]); // guilty: cache
        return kept.size();
    }

    private static int reprice() throws InterruptedException {
        synchronized (accounts) {
            return loadPrices();
        }
    }

    private static int loadPrices() throws InterruptedException {
        Thread.sleep(50); // guilty: lock
        return 0;
    }

    private static int transfer() throws InterruptedException {
        synchronized (accounts) {
            Thread.sleep(100);
            synchronized (ledger) { // guilty: deadlock
                return 1; // guilty: deadlock
            }
        }
    }

    private static int audit() throws InterruptedException {
        synchronized (ledger) {
            Thread.sleep(100);
            synchronized (accounts) { // guilty: deadlock
                return 2; // guilty: deadlock
            }
        }
    }

    private static int order() throws Exception {
        try (Connection connection = database.getConnection()) {
            connection.createStatement().execute("select 1");
            return fetchRate();
        }
    }

    private static int fetchRate() throws IOException {
        try (Socket socket = new Socket("127.0.0.1", backend)) {
            socket.getOutputStream().write('?');
            return socket.getInputStream().read(); // guilty: pool backend
        }
    }

    private static final class InvalidQuantity extends Exception {
        private static final long serialVersionUID = 1;

        InvalidQuantity(String text) {
            super(text);
        }
    }

    private static int parse() {
        int invalid = 0;
        for (int i = 0; i < 20; i++) {
            try {
                quantity("many");
            } catch (InvalidQuantity e) {
                invalid++;
            }
        }
        return invalid;
    }

    private static int quantity(String text) throws InvalidQuantity {
        if (!Character.isDigit(text.charAt(0))) {
            throw new InvalidQuantity(text); // guilty: parse
        }
        return Integer.parseInt(text);
    }

    private static int notifyCustomer() {
        ExecutorService executor = Executors.newFixedThreadPool(1);
        executor.execute(requests::get); // guilty: executor
        return 0;
    }

    private static int wrap(long id) {
        ClassLoader loader = new URLClassLoader(new URL[0]);
        kept.put(id, Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (proxy, method, args) -> null)); // guilty: proxy
        return 0;
    }

    private static int readTerms(long id) throws IOException {
        FileInputStream terms = new FileInputStream("/dev/null"); // guilty: file
        kept.put(id, terms);
        return terms.read();
    }

    private static int sign() throws Exception {
        byte[] signature = new byte[64];
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        for (int i = 0; i < 20_000; i++) {
            signature = digest.digest(signature); // guilty: hash small-code-cache
        }
        return signature[0];
    }

    // Serial and Parallel GC leave no safepoint in a loop that counts with an int.
    private static long sum() {
        long sum = 0;
        for (int round = 0; round < 20; round++) {
            sum += mix(requests.get() < 400 ? 10_000 : 100_000_000);
            render();
        }
        return sum;
    }

    private static long mix(int steps) {
        long mixed = 1;
        for (int i = 0; i < steps; i++) { // guilty: long-loop
            mixed = mixed * 31 + (mixed >>> 7 ^ i); // guilty: long-loop
        }
        return mixed;
    }

    private static int countThreads() {
        return Thread.getAllStackTraces().size(); // guilty: dumps
    }

    private static long changeDiscount(long id) throws Throwable {
        long total = 0;
        for (int i = 0; i < 10; i++) {
            discount.setTarget(MethodHandles.constant(long.class, id + i)); // guilty: call-site
            total += applyDiscount();
        }
        return total;
    }

    private static long applyDiscount() throws Throwable {
        long total = 0;
        for (int i = 0; i < 2_000; i++) {
            total += (long) DISCOUNT.invokeExact(); // guilty: call-site
        }
        return total;
    }

    /** The service on Spring Boot with Tomcat. */
    @EnableAutoConfiguration
    @RestController
    public static class Shop {
        @GetMapping("/")
        public String get() throws Throwable {
            return String.valueOf(serve());
        }
    }

    /** What spring.threads.virtual.enabled does from Spring Boot 3.2 on. */
    public static class VirtualThreads implements TomcatProtocolHandlerCustomizer<ProtocolHandler> {
        @Override
        public void customize(ProtocolHandler handler) {
            handler.setExecutor(new VirtualThreadExecutor("tomcat-handler-"));
        }
    }

    private static int startSpring(Class<?>... parts) {
        return Integer.parseInt(new SpringApplication(parts).run("--server.port=0", "--server.address=127.0.0.1",
                "--spring.main.banner-mode=off", "--logging.level.root=off").getEnvironment().getProperty("local.server.port"));
    }

    private static final class Handler extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request) {
            try {
                byte[] body = String.valueOf(serve()).getBytes(StandardCharsets.UTF_8);
                FullHttpResponse response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, Unpooled.wrappedBuffer(body));
                response.headers().setInt("content-length", body.length);
                context.writeAndFlush(response);
            } catch (Throwable e) {
                context.close();
            }
        }
    }

    private static int startNetty() throws InterruptedException {
        ServerBootstrap server = new ServerBootstrap().group(new NioEventLoopGroup(1), new NioEventLoopGroup(4));
        server.channel(NioServerSocketChannel.class).childHandler(new ChannelInitializer<Channel>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.pipeline().addLast(new HttpServerCodec(), new Handler());
            }
        });
        return ((InetSocketAddress) server.bind("127.0.0.1", 0).sync().channel().localAddress()).getPort();
    }

    private static void fillHeap() {
        Runtime runtime = Runtime.getRuntime();
        List<byte[]> catalogue = new ArrayList<>();
        kept.put(0L, catalogue);
        for (long room = Long.MAX_VALUE; room > runtime.maxMemory() / 14; room = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory()) {
            for (long i = 0; i < Math.min(room, runtime.maxMemory()) / 4 / 120; i++) {
                catalogue.add(new byte[100]);
            }
            System.gc();
        }
    }

    public static void main(String[] args) throws Exception {
        fault = args[1];
        backend = Integer.parseInt(args[2]);
        if (fault.equals("starting")) {
            System.out.println("ready");
        }
        if (fault.equals("pool") || fault.equals("queries")) {
            database = new HikariDataSource();
            database.setJdbcUrl("jdbc:h2:mem:shop");
            database.setMaximumPoolSize(fault.equals("pool") ? 3 : 10);
            query();
        }
        int port = args[0].equals("netty") ? startNetty()
                : args[0].equals("virtual") ? startSpring(Shop.class, VirtualThreads.class) : startSpring(Shop.class);
        if (fault.equals("full-heap")) {
            fillHeap();
        }
        if (fault.equals("dumps")) {
            ExecutorService idlers = Executors.newFixedThreadPool(200);
            idlers.invokeAll(Collections.nCopies(200, requests::get));
        }
        if (!fault.equals("starting")) {
            System.out.println("ready");
        }
        for (int c; (c = System.in.read()) >= 0;) {
            if (c == '\n') {
                System.out.println(port);
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
