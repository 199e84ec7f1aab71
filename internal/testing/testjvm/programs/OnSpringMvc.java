import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.servlet.http.HttpServletRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Endpoints on Spring MVC with Tomcat, each as a declared route, and an N+1 through Hibernate. */
public final class OnSpringMvc {
    private static SessionFactory sessions;

    private static ResponseEntity<String> serve(HttpServletRequest request) {
        return ResponseEntity.status(Endpoints.serve(request.getMethod(), request.getRequestURI())).body("done");
    }

    @EnableAutoConfiguration
    @RestController
    public static class Shop {
        @GetMapping("/sleep/{ms}/items/{id}")
        public String item(@PathVariable("ms") long millis) throws InterruptedException {
            Endpoints.sleep(millis);
            return "done";
        }

        @GetMapping("/users/{name}")
        public String user(@PathVariable("name") String name) throws InterruptedException {
            Endpoints.findUser();
            return "done";
        }

        @GetMapping({"/fast", "/burn", "/call/urlconnection", "/call/jdk", "/handoff", "/joined", "/locked"})
        public ResponseEntity<String> other(HttpServletRequest request) {
            return serve(request);
        }
    }

    @RestController
    public static class Warehouse {
        @PostMapping("/reserve")
        public ResponseEntity<String> reserve(HttpServletRequest request) {
            return serve(request);
        }

        @GetMapping("/slowquery")
        public ResponseEntity<String> slowQuery(HttpServletRequest request) {
            return serve(request);
        }

        /** Every order has the same lines, so that any id will do. */
        @GetMapping("/orders/{id}")
        public String order(@PathVariable("id") long id) {
            try (Session session = sessions.openSession()) {
                long total = 0;
                for (Line line : session.createSelectionQuery("from line", Line.class).getResultList()) {
                    total += line.product.getPrice(); // site: orders
                }
                return id + " costs " + total;
            }
        }
    }

    @Entity(name = "line")
    public static class Line {
        @Id
        long id;
        @ManyToOne(fetch = FetchType.LAZY)
        Product product;
    }

    @Entity(name = "product")
    public static class Product {
        @Id
        long id;
        long price;

        public long getPrice() {
            return price;
        }
    }

    private static void fillOrders() throws SQLException {
        try (Connection connection = Endpoints.database.getConnection(); Statement sql = connection.createStatement()) {
            sql.execute("create table if not exists product (id bigint primary key, price bigint)");
            sql.execute("create table if not exists line (id bigint primary key, product_id bigint)");
            try (ResultSet earlier = sql.executeQuery("select id from line")) {
                if (earlier.next()) {
                    return;
                }
            }
            String rows = IntStream.rangeClosed(1, 500).mapToObj(i -> "(" + i + ", " + i + ")").collect(Collectors.joining(", "));
            sql.execute("insert into product values " + rows);
            sql.execute("insert into line values " + rows);
        }
    }

    private static int start() throws Exception {
        SpringApplication application = new SpringApplication(Shop.class);
        if (Endpoints.database != null) {
            application.addPrimarySources(List.of(Warehouse.class));
        }
        List<String> settings = Endpoints.springSettings();
        // A killed JVM would leave Tomcat's folders in /tmp.
        settings.add("--server.tomcat.basedir=.");
        Files.createDirectory(Path.of("public"));
        settings.add("--server.tomcat.max-keep-alive-requests=-1");
        String port = application.run(settings.toArray(String[]::new)).getEnvironment().getProperty("local.server.port");
        if (Endpoints.database != null) {
            fillOrders();
            Configuration hibernate = new Configuration().addAnnotatedClass(Line.class).addAnnotatedClass(Product.class);
            hibernate.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, Endpoints.database);
            sessions = hibernate.buildSessionFactory();
        }
        return Integer.parseInt(port);
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnSpringMvc::start);
    }
}
