import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Fills its heap on request, and answers each request with the bytes in use by Runtime's count. */
public class Garbage {
    /** A class that a histogram or a heap dump can be searched for. */
    static final class Kept {
        final byte[] payload = new byte[16 * 1024 - 32];
    }

    static final int PER_MEBIBYTE = 64;
    static final List<Object> kept = new ArrayList<>();
    static volatile Object dropped;

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            System.out.println(answer(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 0));
        }
    }

    static long answer(String request, int mebibytes) {
        switch (request) {
            case "keep":
                for (int i = 0; i < mebibytes * PER_MEBIBYTE; i++) {
                    kept.add(new Kept());
                }
                break;
            case "churn":
                for (int i = 0; i < mebibytes * PER_MEBIBYTE; i++) {
                    dropped = new byte[16 * 1024 - 16];
                }
                break;
            case "huge":
                kept.add(new byte[mebibytes << 20]);
                break;
            case "tiny":
                Object[] tiny = new Object[mebibytes * 50_000];
                for (int i = 0; i < tiny.length; i++) {
                    tiny[i] = new java.util.concurrent.atomic.AtomicReference<>();
                }
                kept.add(tiny);
                break;
            case "humongous":
                for (int i = 0; i < mebibytes; i++) {
                    kept.add(new byte[700_000]);
                }
                break;
            case "direct":
                kept.add(ByteBuffer.allocateDirect(mebibytes << 20));
                break;
            case "sleepers": // so many threads
                for (int i = 0; i < mebibytes; i++) {
                    Thread sleeper = new Thread(Garbage::sleep);
                    sleeper.setDaemon(true);
                    sleeper.start();
                }
                break;
            case "drop":
                kept.clear();
                break;
            case "gc":
                System.gc();
                break;
            case "code":
                return codeCacheUsed();
            default:
                break;
        }
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    static void sleep() {
        while (true) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static long codeCacheUsed() {
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) {
                used += pool.getUsage().getUsed();
            }
        }
        return used;
    }
}
