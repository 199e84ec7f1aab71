import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/** Opens, defines and allocates, as often as each line of its input says. */
public class Growth {
    static final List<Object> kept = new ArrayList<>();
    static volatile Object latest;

    static void tidy() throws IOException { new FileInputStream("/dev/null").close(); }

    static void missing() {
        try {
            kept.add(new FileInputStream("/dev/null/none"));
        } catch (IOException expected) {
            return;
        }
    }

    static void leakFile() throws IOException { kept.add(new FileInputStream("/dev/null")); }

    static void leakSocket() throws IOException { kept.add(SocketChannel.open()); }

    static void define() { kept.add(Proxy.newProxyInstance(new URLClassLoader(new URL[0]), new Class<?>[] {Runnable.class}, (p, m, a) -> null)); }

    static void allocate() {
        for (int i = 0; i < 1024; i++) {
            latest = new byte[4096];
        }
    }

    public static void main(String[] args) throws Exception {
        leakSocket();
        define();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            for (int left = Integer.parseInt(line); left > 0; left--) {
                tidy();
                missing();
                leakFile();
                leakSocket();
                define();
                allocate();
            }
        }
    }
}
