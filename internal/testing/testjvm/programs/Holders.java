import com.zaxxer.hikari.HikariDataSource;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.commons.pool2.BasePooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericObjectPool;
import org.apache.http.client.HttpClient;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.HttpClients;
import org.h2.tools.Server;

/** Threads that keep something which others wait for, each named after its part. Usage: java Holders held|lost */
public final class Holders {
    private interface Body {
        void run() throws Exception;
    }

    private static final CountDownLatch initializing = new CountDownLatch(1);

    public static void main(String[] args) throws Exception {
        if (args[0].equals("lost")) {
            loseConnection();
        } else {
            holdRow();
            holdOtherPools();
            holdLocks();
            fillExecutors();
            Process child = new ProcessBuilder("head", "-c", "9000000", "/dev/zero").start();
            start("parent", child::waitFor);
        }
        System.out.println("ready");
        System.in.read();
    }

    private static HikariDataSource pool(String url, int size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setPoolName("orders");
        pool.setMaximumPoolSize(size);
        pool.setConnectionTimeout(0);
        return pool;
    }

    private static void loseConnection() throws SQLException {
        HikariDataSource pool = pool("jdbc:h2:mem:", 1);
        pool.getConnection().prepareStatement("select 'hunter2', 42");
        start("borrower", () -> pool.getConnection().close());
    }

    private static void holdRow() throws Exception {
        System.setProperty("h2.bindAddress", "127.0.0.1");
        Server server = Server.createTcpServer("-tcpPort", "0", "-ifNotExists").start();
        HikariDataSource pool = pool("jdbc:h2:tcp://127.0.0.1:" + server.getPort() + "/mem:shop;LOCK_TIMEOUT=3600000", 2);
        try (Connection connection = pool.getConnection()) {
            connection.createStatement().execute("create table stock as select 1 as n");
        }
        CountDownLatch locked = new CountDownLatch(1);
        CountDownLatch borrowed = new CountDownLatch(2);
        start("transaction", () -> reserve(pool, locked, borrowed));
        locked.await();
        start("row-waiter", () -> reserve(pool, locked, borrowed));
        borrowed.await();
        start("borrower", () -> reserve(pool, locked, borrowed));
    }

    private static void reserve(HikariDataSource pool, CountDownLatch locked, CountDownLatch borrowed) throws Exception {
        try (Connection connection = pool.getConnection(); PreparedStatement update = connection.prepareStatement("update stock set n = 0")) {
            connection.setAutoCommit(false);
            borrowed.countDown();
            update.executeUpdate();
            locked.countDown();
            rest();
        }
    }

    private static void holdOtherPools() throws Exception {
        GenericObjectPool<Object> objects = new GenericObjectPool<>(new BasePooledObjectFactory<Object>() {
            @Override public Object create() { return new Object(); }
            @Override public PooledObject<Object> wrap(Object object) { return new DefaultPooledObject<>(object); }
        });
        for (int i = 0; i < objects.getMaxTotal(); i++) {
            objects.borrowObject();
        }
        start("object-borrower", objects::borrowObject);

        ServerSocket silent = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
        HttpClient client = HttpClients.custom().setMaxConnPerRoute(3).build();
        for (int i = 0; i < 4; i++) {
            start("caller", () -> client.execute(new HttpGet("http://127.0.0.1:" + silent.getLocalPort())));
        }
    }

    private static void holdLocks() throws InterruptedException {
        ReadWriteLock lock = new ReentrantReadWriteLock();
        CountDownLatch reading = new CountDownLatch(1);
        start("reader", () -> export(lock, reading));
        reading.await();
        start("writer", () -> lock.writeLock().lock());
        start("initializer", Rates::new);
        initializing.await();
        start("class-waiter", () -> Class.forName("Holders$Rates"));
    }

    private static void export(ReadWriteLock lock, CountDownLatch reading) {
        lock.readLock().lock();
        try {
            reading.countDown();
            rest();
        } finally {
            lock.readLock().unlock();
        }
    }

    private static final class Rates {
        static {
            initializing.countDown();
            rest();
        }
    }

    private static void fillExecutors() {
        ExecutorService mailers = Executors.newFixedThreadPool(1, task -> new Thread(task, "mailer-1"));
        for (int i = 0; i < 42; i++) {
            mailers.execute(Holders::rest);
        }
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(1, task -> new Thread(task, "timer-1"));
        timer.execute(Holders::rest);
        timer.schedule(Holders::rest, 1, TimeUnit.MILLISECONDS);
    }

    private static void rest() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void start(String name, Body body) {
        new Thread(() -> {
            try {
                body.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name).start();
    }
}
