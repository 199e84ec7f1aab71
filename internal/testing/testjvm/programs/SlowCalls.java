import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;

/** Has a method that is usually quick, and slow in the way that it is told. */
public class SlowCalls {
    static final Object LOCK = new Object();
    static final long MILLIS = 400;
    static volatile long sink;

    static void serve(String how) throws InterruptedException {
        if (how.equals("sleep")) {
            nap();
        } else if (how.equals("lock")) {
            enter();
        } else if (how.equals("cpu")) {
            burn();
        }
    }

    static void nap() throws InterruptedException {
        Thread.sleep(MILLIS);
    }

    static void enter() {
        synchronized (LOCK) {
            sink++;
        }
    }

    static void burn() {
        for (long end = System.nanoTime() + MILLIS * 1_000_000; System.nanoTime() < end; ) { for (int i = 0; i < 10_000; i++) { sink += i; } }
    }

    static void holdLock() throws InterruptedException {
        CountDownLatch held = new CountDownLatch(1);
        // It has the caller's name, which must not lend the caller its sleep.
        new Thread(() -> {
            synchronized (LOCK) {
                held.countDown();
                try {
                    nap();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            }
        }, Thread.currentThread().getName()).start();
        held.await();
    }

    static void round(String how) {
        try {
            for (int i = 0; i < 100; i++) {
                serve("quick");
            }
            Thread.sleep(50);
            if (how.equals("lock")) {
                holdLock();
            }
            serve(how);
            Thread.sleep(50);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; System.out.println("done")) {
            String[] words = line.split(" ");
            Runnable round = () -> round(words[0]);
            if (words.length == 1) {
                round.run();
            } else {
                ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, round)).join();
            }
        }
    }
}
