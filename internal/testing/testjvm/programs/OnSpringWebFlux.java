import java.time.Duration;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;

/** The endpoints that need not block, on Spring WebFlux with Reactor Netty, and a call through WebClient. */
public final class OnSpringWebFlux {
    @EnableAutoConfiguration
    @RestController
    public static class Shop {
        private final WebClient backend = WebClient.create("http://" + Endpoints.BACKEND);

        @GetMapping("/fast")
        public Mono<String> fast() {
            return Mono.just("done");
        }

        @GetMapping("/sleep/{ms}/items/{id}")
        public Mono<String> item(@PathVariable("ms") long millis) {
            return Mono.delay(Duration.ofMillis(millis)).thenReturn("done");
        }

        @GetMapping("/users/{name}")
        public Mono<String> user(@PathVariable("name") String name) {
            return Mono.delay(Duration.ofMillis(30)).thenReturn("done");
        }

        @GetMapping("/burn")
        public Mono<String> burn() {
            Endpoints.burn();
            return Mono.just("done");
        }

        @GetMapping("/quotes/{id}")
        public Mono<String> quote(@PathVariable("id") String id) {
            return backend.get().uri("/delay/600").retrieve().bodyToMono(String.class); // site: quotes
        }
    }

    private static int start() {
        String[] settings = Endpoints.springSettings().toArray(String[]::new);
        return Integer.parseInt(SpringApplication.run(Shop.class, settings).getEnvironment().getProperty("local.server.port"));
    }

    public static void main(String[] args) {
        Endpoints.run(args, OnSpringWebFlux::start);
    }
}
