import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.VirtualThreads;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Endpoints as a servlet on Jetty 12. */
public final class OnJetty12 {
    private static int start() throws Exception {
        QueuedThreadPool threads = new QueuedThreadPool();
        if (Endpoints.VIRTUAL) {
            threads.setVirtualThreadsExecutor(VirtualThreads.getDefaultVirtualThreadsExecutor());
        }
        Server server = new Server(threads);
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
        Endpoints.run(args, OnJetty12::start);
    }
}
