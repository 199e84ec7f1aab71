import java.io.BufferedReader;
import java.io.InputStreamReader;

/** A program with a thread that does nothing but allocate. It answers "heart" with its id, and all else with its count. */
public final class Litterer {
    private static volatile Object escape;
    private static volatile long beats;

    public static void main(String[] args) throws Exception {
        Thread heart = new Thread(() -> {
            while (true) {
                escape = new byte[4096];
                beats++;
            }
        }, "heart");
        heart.setDaemon(true);
        heart.start();
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            System.out.println(line.equals("heart") ? Thread.class.getMethod("getId").invoke(heart) : beats);
        }
    }
}
