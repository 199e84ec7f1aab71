import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.locks.LockSupport;

/** One thread does the chore that the last line of input named. The answer comes when it has left the one before. */
public class Chores {
    static volatile String wanted = "rest";
    static volatile String doing = "";
    static volatile Object kept;

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(Chores::work, "chore worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            wanted = line.intern();
            while (doing != wanted) {
                Thread.sleep(1);
            }
            System.out.println("ok");
        }
    }

    static void work() {
        while (true) {
            switch (doing = wanted) {
                case "sweep": sweep(); break;
                case "polish": polish(); break;
                case "touch": touchPages(); break;
                case "nap": nap(); break;
                default: LockSupport.parkNanos(20_000_000);
            }
        }
    }

    static void sweep() {
        while (wanted == "sweep") {
            kept = new byte[256];
        }
    }

    static void polish() {
        while (wanted == "polish") {
            kept = new long[32];
        }
    }

    /** The C library maps so large a buffer afresh each time. */
    static void touchPages() {
        kept = java.nio.ByteBuffer.allocateDirect(40 << 20);
        kept = null;
        System.gc();
    }

    static void nap() {
        LockSupport.parkNanos(100_000);
    }
}
