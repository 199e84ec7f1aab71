import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Throws, starts threads, makes large objects and leaks native memory, as often as each line of its input says. */
public class Calls {
    static final List<Deflater> deflaters = new ArrayList<>();
    static final List<ByteBuffer> buffers = new ArrayList<>();
    static volatile Object escape;

    static class Refused extends IllegalStateException {
        private static final long serialVersionUID = 1;
    }

    static class Order {
        Order() { throw new Refused(); }
    }

    static void order() {
        try {
            new Order();
        } catch (Refused expected) {
            try {
                Integer.parseInt("many");
            } catch (NumberFormatException alsoExpected) {
                return;
            }
        }
    }

    static void hire() throws InterruptedException {
        Thread thread = new Thread();
        thread.start();
        thread.join();
    }

    static void tidy() { new Deflater().end(); }

    static void leakDeflater() { deflaters.add(new Deflater()); }

    static void leakBuffer() { buffers.add(ByteBuffer.allocateDirect(100_000)); }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] words = line.split(" ");
            if (words[0].equals("end")) {
                deflaters.forEach(Deflater::end);
            }
            for (int left = Integer.parseInt(words[1]); left > 0; left--) {
                if (words[0].equals("throw")) {
                    order();
                } else if (words[0].equals("threads")) {
                    hire();
                } else if (words[0].equals("large")) {
                    escape = new byte[200_000];
                } else {
                    tidy();
                    leakDeflater();
                    leakBuffer();
                    Thread.sleep(10);
                }
            }
        }
    }
}
