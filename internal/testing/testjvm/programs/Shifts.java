import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;

/** A worker that keeps changing between running and sleeping, and a thread that starts and ends on request. */
public class Shifts {
    static void work(long restMillis) {
        while (true) {
            for (long end = System.nanoTime() + 1_000_000; System.nanoTime() < end; ) {}
            LockSupport.parkNanos(restMillis * 1_000_000);
        }
    }

    static void start(String name, Runnable job) {
        Thread thread = new Thread(job, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] args) throws Exception {
        Semaphore notice = new Semaphore(0);
        start("worker", () -> work(args.length > 0 ? Long.parseLong(args[0]) : 2));
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            if (line.equals("hire")) {
                start("a-temp-with-a-long-name", notice::acquireUninterruptibly);
            } else {
                notice.release();
            }
        }
    }
}
