import java.io.BufferedReader;
import java.io.InputStreamReader;

/**
 * For each line on standard input, a native thread joins the JVM as "guest", or leaves it again.
 *
 * <p>Usage: java Guest LIBRARY, which is built from guest.c
 */
public final class Guest {
    private static native void knock();

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("ready");
        while (in.readLine() != null) {
            knock();
            System.out.println("moved");
        }
    }
}
