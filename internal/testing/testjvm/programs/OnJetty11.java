import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Endpoints as a servlet on Jetty 11. */
public final class OnJetty11 {
    private static int start() throws Exception {
        Server server = new Server();
        SslContextFactory.Server tls = null;
        if (Endpoints.TLS) {
            tls = new SslContextFactory.Server();
            tls.setSslContext(Endpoints.tls());
        }
        HttpConfiguration http = new HttpConfiguration();
        // A client sends no server name for an IP address.
        http.addCustomizer(new SecureRequestCustomizer(false));
        ServerConnector connector = new ServerConnector(server, tls, new HttpConnectionFactory(http));
        connector.setHost("127.0.0.1");
        server.addConnector(connector);
        ServletContextHandler context = new ServletContextHandler();
        context.addServlet(new ServletHolder(new EndpointsServlet()), "/");
        server.setHandler(context);
        server.start();
        return connector.getLocalPort();
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnJetty11::start);
    }
}
