import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat, whose servlet keeps something of every request. It is ready when it has served as many as its argument says. */
public final class LeakyServer {
    static final class Visit {
        final String path;
        final byte[] page = new byte[8000];

        Visit(String path) {
            this.path = path;
        }
    }

    static final class Pages extends HttpServlet {
        private static final long serialVersionUID = 1;
        private final transient Map<String, Visit> visits = new ConcurrentHashMap<>();

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            visits.put(request.getSession().getId(), new Visit(request.getRequestURI()));
            response.getWriter().print(visits.size());
        }
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "pages", new Pages());
        context.addServletMappingDecoded("/*", "pages");
        tomcat.start();
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            try (InputStream page = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/" + i).toURL().openStream()) {
                while (page.read() >= 0) {
                    continue;
                }
            }
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
        System.exit(0);
    }
}
