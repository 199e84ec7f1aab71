import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.File;
import java.time.Duration;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerResponse;

/** The endpoints that need not block, on the event loops of Reactor Netty. */
public final class OnReactor {
    private static Publisher<Void> after(long millis, HttpServerResponse response) {
        return response.sendString(Mono.delay(Duration.ofMillis(millis)).thenReturn("done"));
    }

    private static int start() throws Exception {
        HttpServer server = HttpServer.create().host("127.0.0.1").port(0).route(routes -> routes
                .get("/fast", (request, response) -> response.sendString(Mono.just("done")))
                .get("/sleep/{ms}/items/{id}", (request, response) -> after(Long.parseLong(request.param("ms")), response))
                .get("/users/{name}", (request, response) -> after(30, response))
                .get("/burn", (request, response) -> {
                    Endpoints.burn();
                    return response.sendString(Mono.just("done"));
                }));
        if (Endpoints.TLS) {
            SslContext tls = SslContextBuilder.forServer(new File(Endpoints.CERTIFICATE), new File(Endpoints.KEY)).build();
            server = server.secure(spec -> spec.sslContext(tls));
        }
        return server.bindNow().port();
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnReactor::start);
    }
}
