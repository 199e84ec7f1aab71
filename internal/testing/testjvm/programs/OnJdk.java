import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executors;

/** Endpoints on the JDK's own server, with a fixed pool. */
public final class OnJdk {
    private static void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] body = "done".getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(Endpoints.serve(exchange.getRequestMethod(), exchange.getRequestURI().getPath()), body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private static int start() throws Exception {
        // The head and the body are two writes, and Nagle's algorithm would hold the second back for 40 ms.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = Endpoints.TLS ? HttpsServer.create() : HttpServer.create();
        if (server instanceof HttpsServer secure) {
            secure.setHttpsConfigurator(new HttpsConfigurator(Endpoints.tls()));
        }
        server.bind(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.createContext("/", OnJdk::handle);
        server.start();
        return server.getAddress().getPort();
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnJdk::start);
    }
}
