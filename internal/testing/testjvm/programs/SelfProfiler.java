import java.io.BufferedReader;
import java.io.InputStreamReader;
import jtop.Jtop;
import jtop.JtopException;

/** Uses the Java library. A line of input is a command, or "tour"; each gets one line in answer. */
public class SelfProfiler {
    static final Jtop JTOP = Jtop.getInstance();
    static volatile long sink;
    static volatile boolean touring;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null; ) {
            try {
                System.out.println((line.equals("tour") ? tour() : JTOP.execute(line)).replace('\n', '|'));
            } catch (JtopException e) {
                System.out.println("refused: " + e.getMessage());
            }
        }
    }

    /** Of its four kinds of work, only measured should show. It returns the count of samples, twice. */
    static String tour() throws InterruptedException {
        touring = true;
        Thread bystander = new Thread(SelfProfiler::standBy);
        bystander.start();
        JTOP.start("cpu", 0, false);
        while (JTOP.getSamples() < 5) {
            beforeReset();
        }
        JTOP.filterThread(null, true);
        JTOP.start("cpu", 2_000_000, true);
        while (JTOP.getSamples() < 50) {
            measured();
        }
        JTOP.stop();
        long samples = JTOP.getSamples();
        afterStop();
        touring = false;
        bystander.join();
        return samples + " " + JTOP.getSamples();
    }

    static void standBy() {
        while (touring) {
            spin();
        }
    }

    static void beforeReset() { spin(); }

    static void measured() { spin(); }

    static void afterStop() { spin(); }

    static void spin() {
        for (int i = 0; i < 5_000_000; i++) {
            sink += i;
        }
    }
}
