import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/**
 * Tomcat with a servlet that can be made slower. Each line on standard input gives the nanoseconds that one of its
 * methods is to spend in addition, and is answered with the port.
 */
public final class Releases {
    private static volatile long extraNanos;
    private static volatile double sink;

    private static final class Orders extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            Map<String, Double> orders = find();
            price(orders);
            render(orders, response.getWriter());
        }
    }

    private static Map<String, Double> find() {
        Map<String, Double> orders = new TreeMap<>();
        for (int i = 0; i < 60; i++) {
            orders.put(UUID.randomUUID().toString(), Math.random() * 100);
        }
        return orders;
    }

    private static void price(Map<String, Double> orders) {
        for (int i = 0; i < 20; i++) {
            for (double price : orders.values()) {
                sink = Math.pow(price, 1.01);
            }
        }
        for (long end = System.nanoTime() + extraNanos; System.nanoTime() < end; ) {
            sink++;
        }
    }

    private static void render(Map<String, Double> orders, PrintWriter out) {
        orders.forEach((id, price) -> out.printf("%s %.2f%n", id, price));
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", new Orders());
        context.addServletMappingDecoded("/*", "orders");
        tomcat.start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            extraNanos = Long.parseLong(line);
            System.out.println(tomcat.getConnector().getLocalPort());
        }
        System.exit(0);
    }
}
