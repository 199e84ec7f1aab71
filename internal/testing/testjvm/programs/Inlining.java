/**
 * Spends its time in mix, which C2 inlines. With the argument "calls" that is into a method that is called
 * again and again, and with "endless" into a loop that never ends. With "bare", such a loop calls nothing.
 * Run it with -Xbatch.
 */
public final class Inlining {
    static volatile long sink;

    static final class Calls {
        static long round(long x) {
            for (int i = 0; i < 5_000; i++) {
                x = Mixer.mix(x);
            }
            return x;
        }
    }

    static final class Endless {
        static void loop() {
            for (long rounds = 0, x = 1; ; rounds++) {
                for (int i = 0; i < 5_000; i++) {
                    x = Mixer.mix(x);
                }
                sink = x;
                warmRounds = rounds;
            }
        }
    }

    static final class Bare {
        static void loop() {
            for (long rounds = 0, x = 1; ; rounds++) {
                for (int i = 0; i < 5_000; i++) {
                    x ^= x * 31 + i;
                }
                sink = x;
                warmRounds = rounds;
            }
        }
    }

    static final class Mixer {
        static long mix(long x) {
            x ^= x << 13;
            x ^= x >>> 7;
            return x ^ (x << 17);
        }
    }

    static volatile long warmRounds;

    private static void call() {
        for (long rounds = 0; ; rounds++) {
            sink = Calls.round(sink | 1);
            warmRounds = rounds;
        }
    }

    public static void main(String[] args) throws Exception {
        Runnable endless = args[0].equals("bare") ? Bare::loop : Endless::loop;
        Thread worker = new Thread(args[0].equals("calls") ? Inlining::call : endless, "worker");
        worker.setDaemon(true);
        worker.start();
        while (warmRounds < 20_000) {
            Thread.sleep(10);
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }
}
