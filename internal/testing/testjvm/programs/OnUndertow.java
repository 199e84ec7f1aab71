import io.undertow.Undertow;
import io.undertow.server.HttpServerExchange;
import io.undertow.server.handlers.BlockingHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;

/** Endpoints on the worker threads of Undertow 2.3 or 2.4. */
public final class OnUndertow {
    private static void handle(HttpServerExchange exchange) throws IOException {
        exchange.setStatusCode(Endpoints.serve(exchange.getRequestMethod().toString(), exchange.getRequestPath()));
        exchange.getOutputStream().write("done".getBytes(StandardCharsets.UTF_8));
    }

    private static int start() throws Exception {
        Undertow.Builder builder = Undertow.builder().setHandler(new BlockingHandler(OnUndertow::handle));
        Undertow server = (Endpoints.TLS ? builder.addHttpsListener(0, "127.0.0.1", Endpoints.tls()) : builder.addHttpListener(0, "127.0.0.1")).build();
        server.start();
        return ((InetSocketAddress) server.getListenerInfo().get(0).getAddress()).getPort();
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnUndertow::start);
    }
}
