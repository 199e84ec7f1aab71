import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.sql.DataSource;

/**
 * What the web servers in On*.java share: their settings, and the handlers that need only the JDK. A comment names
 * each line that a test may expect a request to spend its time in. No output of jtop may show "hunter2".
 */
final class Endpoints {
    static final String BACKEND = System.getenv("SITE_BACKEND");
    static final String JDBC = System.getenv("SITE_JDBC");
    static final String CERTIFICATE = System.getenv("SITE_CERTIFICATE");
    static final String KEY = System.getenv("SITE_KEY");
    static final boolean TLS = KEY != null;
    static final boolean HTTP2 = Boolean.parseBoolean(System.getenv("SITE_HTTP2"));
    static final boolean VIRTUAL = Boolean.parseBoolean(System.getenv("SITE_VIRTUAL"));
    static final String CALL = "http://user:hunter2@" + BACKEND + "/delay/150?token=hunter2";
    static DataSource database; // null without JDBC

    private static final Map<String, Handler> added = new ConcurrentHashMap<>();
    private static final ExecutorService callers = Executors.newFixedThreadPool(16);
    private static final Object ledger = new Object();
    private static volatile long burnt;

    interface Handler {
        void handle() throws Exception;
    }

    /** Adds an endpoint such as "GET /slowquery". */
    static void add(String request, Handler handler) {
        added.put(request, handler);
    }

    /** Handles a request on this thread, and returns its HTTP status. */
    static int serve(String method, String path) {
        try {
            return route(method + " " + path) ? 200 : 404;
        } catch (Exception e) {
            e.printStackTrace();
            return 500;
        }
    }

    private static boolean route(String request) throws Exception {
        switch (request) {
            case "GET /fast" -> { }
            case "GET /burn" -> burn();
            case "GET /call/urlconnection" -> callByUrlConnection();
            case "GET /call/jdk" -> callByJdk();
            case "GET /handoff" -> handOff();
            case "GET /joined" -> join();
            case "GET /locked" -> locked();
            default -> {
                String[] parts = request.split("/");
                if (request.startsWith("GET /sleep/") && parts.length == 5 && parts[3].equals("items")) {
                    sleep(Long.parseLong(parts[2]));
                } else if (request.startsWith("GET /users/") && parts.length == 3) {
                    findUser();
                } else if (added.containsKey(request)) {
                    added.get(request).handle();
                } else {
                    return false;
                }
            }
        }
        return true;
    }

    static void sleep(long millis) throws InterruptedException {
        Thread.sleep(millis); // site: sleep
    }

    static void findUser() throws InterruptedException {
        Thread.sleep(30); // site: users
    }

    static void burn() {
        // A virtual thread has no CPU clock.
        LongSupplier clock = VIRTUAL ? System::nanoTime : ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime;
        long mixed = burnt;
        for (long end = clock.getAsLong() + 40_000_000; clock.getAsLong() < end;) {
            for (int i = 0; i < 100_000; i++) { mixed = mixed * 31 + (mixed >>> 7 ^ i); } // site: burn
        }
        burnt = mixed;
    }

    private static byte[] callByUrlConnection() {
        try (InputStream body = URI.create(CALL).toURL().openConnection().getInputStream()) { // site: urlconnection
            return body.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Made on first use, so that other tests do not see its threads. */
    private static final class Jdk {
        static final HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    }

    private static void callByJdk() throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(CALL)).build();
        expectOk(Jdk.client.send(request, HttpResponse.BodyHandlers.ofString()).statusCode()); // site: jdk
    }

    static void expectOk(int status) throws IOException {
        if (status != 200) {
            throw new IOException("the backend answered " + status);
        }
    }

    private static void handOff() throws Exception {
        Future<byte[]> call = callers.submit(Endpoints::callByUrlConnection);
        call.get(); // site: handoff
    }

    private static void join() {
        CompletableFuture.supplyAsync(Endpoints::callByUrlConnection, callers).join(); // site: joined
    }

    private static void locked() throws InterruptedException {
        synchronized (ledger) { // site: monitor
            Thread.sleep(60); // site: locked
        }
    }

    static SSLContext tls() throws Exception {
        byte[] encoded = Base64.getMimeDecoder().decode(Files.readString(Path.of(KEY)).replaceAll("-----.*-----", ""));
        PrivateKey key = KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(encoded));
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        try (InputStream pem = Files.newInputStream(Path.of(CERTIFICATE))) {
            store.setKeyEntry("site", key, new char[0], new Certificate[] {CertificateFactory.getInstance("X.509").generateCertificate(pem)});
        }
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(store, new char[0]);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        return context;
    }

    static List<String> springSettings() {
        List<String> settings = new ArrayList<>(List.of("--server.port=0", "--server.address=127.0.0.1",
                "--spring.main.banner-mode=off", "--logging.level.root=warn"));
        if (TLS) {
            settings.add("--server.ssl.certificate=file:" + CERTIFICATE);
            settings.add("--server.ssl.certificate-private-key=file:" + KEY);
        }
        return settings;
    }

    /**
     * Starts a server, and answers each line on standard input with its port. The extras are classes that add
     * endpoints. They go by name, since most servers lack the libraries to compile them.
     */
    static void run(String[] extras, Callable<Integer> server) {
        PrintStream answers = System.out;
        // Libraries log to standard output, where the test expects only answers.
        System.setOut(System.err);
        try {
            for (String extra : extras) {
                Class.forName(extra).getDeclaredMethod("install").invoke(null);
            }
            int port = server.call();
            answers.println("ready");
            for (int c; (c = System.in.read()) >= 0;) {
                if (c == '\n') {
                    answers.println(port);
                }
            }
        } catch (Throwable e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(0);
    }
}
