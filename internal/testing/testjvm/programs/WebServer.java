import java.io.IOException;
import java.io.PrintWriter;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat with one servlet, on loopback. It answers each line on standard input with its port. */
public final class WebServer {
    private static final class Orders extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            Map<String, Double> orders = new TreeMap<>();
            for (int i = 0; i < 8; i++) {
                orders.put(UUID.randomUUID().toString(), Math.random() * 100);
            }
            response.setContentType("text/plain");
            PrintWriter out = response.getWriter();
            orders.forEach((id, price) -> out.printf("%s %s %.2f%n", request.getRequestURI(), id, price));
        }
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
        for (int c; (c = System.in.read()) >= 0;) {
            if (c == '\n') {
                System.out.println(tomcat.getConnector().getLocalPort());
            }
        }
        System.exit(0);
    }
}
