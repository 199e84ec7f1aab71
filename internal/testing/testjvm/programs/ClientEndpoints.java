import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Scope;
import java.io.IOException;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import org.apache.hc.client5.http.impl.classic.BasicHttpClientResponseHandler;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.http.client.HttpClient;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.BasicResponseHandler;
import org.apache.http.impl.client.HttpClients;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** The endpoints that need HTTP clients or tracing libraries. Each client is made on first use, for a quick start. */
final class ClientEndpoints {
    private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
    // By default Apache's clients make all but a few callers wait for a connection.
    private static final int CONNECTIONS = 100;

    static void install() {
        // Logback's default level would log every byte that Apache's clients send.
        ((Logger) LoggerFactory.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME)).setLevel(Level.WARN);
        Endpoints.add("GET /call/apache4", Apache4::call);
        Endpoints.add("GET /call/apache5", Apache5::call);
        Endpoints.add("GET /call/okhttp", OkHttp::call);
        Endpoints.add("GET /traced/mdc", ClientEndpoints::underMdc);
        Endpoints.add("GET /traced/otel", ClientEndpoints::underSpan);
    }

    private static final class Apache4 {
        static final HttpClient client = HttpClients.custom().setMaxConnPerRoute(CONNECTIONS).setMaxConnTotal(CONNECTIONS).build();

        static void call() throws IOException {
            client.execute(new HttpGet(Endpoints.CALL), new BasicResponseHandler()); // site: apache4
        }
    }

    private static final class Apache5 {
        static final org.apache.hc.client5.http.classic.HttpClient client = org.apache.hc.client5.http.impl.classic.HttpClients.custom()
                .setConnectionManager(PoolingHttpClientConnectionManagerBuilder.create()
                        .setMaxConnPerRoute(CONNECTIONS).setMaxConnTotal(CONNECTIONS).build())
                .build();

        static void call() throws IOException {
            // This client refuses a URL with a user.
            var request = new org.apache.hc.client5.http.classic.methods.HttpGet(Endpoints.CALL.replace("user:hunter2@", ""));
            client.execute(request, new BasicHttpClientResponseHandler()); // site: apache5
        }
    }

    private static final class OkHttp {
        static final OkHttpClient client = new OkHttpClient();

        static void call() throws IOException {
            try (Response response = client.newCall(new Request.Builder().url(Endpoints.CALL).build()).execute()) { // site: okhttp
                response.body().string();
                Endpoints.expectOk(response.code());
            }
        }
    }

    private static void underMdc() throws InterruptedException {
        MDC.put("traceId", TRACE);
        try {
            Thread.sleep(120); // site: mdc
        } finally {
            MDC.remove("traceId");
        }
    }

    private static void underSpan() throws InterruptedException {
        Scope scope = Span.wrap(SpanContext.create(TRACE, "00f067aa0ba902b7", TraceFlags.getSampled(), TraceState.getDefault())).makeCurrent();
        try (scope) {
            Thread.sleep(120); // site: otel
        }
    }
}
