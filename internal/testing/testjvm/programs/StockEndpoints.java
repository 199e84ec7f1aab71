import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** The endpoints that need a database: PostgreSQL, MariaDB or H2. */
final class StockEndpoints {
    private static final int POOL = 10;
    private static final int EVERY = 50;
    // Each JVM has rows of its own, so that several can share a database.
    private static final String SKU = UUID.randomUUID() + "-";
    private static final AtomicLong calls = new AtomicLong();
    private static final BlockingQueue<HeldRow> held = new LinkedBlockingQueue<>();
    private static final ScheduledExecutorService holder = Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "row-holder"));
    private static final HikariDataSource pool = new HikariDataSource();

    /** A row that is locked ahead of time, so that a request waits only in the database and never for the holder. */
    private record HeldRow(String sku, Connection connection) {
        Void lock() throws SQLException {
            try (PreparedStatement lock = connection.prepareStatement("update stock set n = n + 1 where sku = ?")) {
                lock.setString(1, sku);
                lock.executeUpdate();
            }
            held.add(this);
            return null;
        }

        Void release() throws SQLException {
            connection.commit();
            return null;
        }
    }

    static void install() throws SQLException {
        pool.setJdbcUrl(Endpoints.JDBC);
        pool.setMaximumPoolSize(POOL);
        // Every connection of the pool may wait for a row while another row is being locked again.
        int heldRows = POOL + 1;
        try (Connection connection = pool.getConnection(); Statement create = connection.createStatement()) {
            create.execute("create table if not exists stock (sku varchar(64) primary key, n bigint, note varchar(64))");
            for (int i = 0; i < EVERY + heldRows; i++) {
                create.execute("insert into stock values ('" + SKU + i + "', 1000000, '')");
            }
        }
        for (int i = 0; i < heldRows; i++) {
            Connection connection = DriverManager.getConnection(Endpoints.JDBC);
            connection.setAutoCommit(false);
            new HeldRow(SKU + (EVERY + i), connection).lock();
        }
        Endpoints.database = pool;
        String slow = Endpoints.JDBC.startsWith("jdbc:postgresql:") ? "select pg_sleep(0.15)"
                : Endpoints.JDBC.startsWith("jdbc:mysql:") ? "select sleep(0.15)" : "call sleep(150)";
        Endpoints.add("POST /reserve", StockEndpoints::reserve);
        Endpoints.add("GET /slowquery", () -> query(slow));
    }

    private static void reserve() throws SQLException, InterruptedException {
        try (Connection connection = pool.getConnection();
                PreparedStatement update = connection.prepareStatement("update stock set n = n - 1 where sku = ? and note <> 'hunter2'")) {
            long turn = calls.incrementAndGet() % EVERY;
            HeldRow row = turn == 0 ? held.take() : null;
            update.setString(1, row == null ? SKU + turn : row.sku());
            if (row != null) {
                holder.schedule(row::release, 500, TimeUnit.MILLISECONDS);
            }
            update.executeUpdate(); // site: reserve
            if (row != null) {
                holder.submit(row::lock);
            }
        }
    }

    private static void query(String sql) throws SQLException {
        try (Connection connection = pool.getConnection(); PreparedStatement query = connection.prepareStatement(sql)) {
            query.execute(); // site: slowquery
        }
    }
}
