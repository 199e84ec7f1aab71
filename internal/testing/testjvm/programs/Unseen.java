import java.util.ArrayList;
import java.util.List;

/** Leaks in two ways that no strong reference in a dump shows: behind a stuck finalizer, and through a ClassValue. */
public final class Unseen {
    static final class Handle {
        final byte[] buffer = new byte[50_000];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() throws InterruptedException {
            stuck = true;
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    static final class Plan {
        final byte[] steps = new byte[10_000];
    }

    static final ClassValue<List<Plan>> PLANS = new ClassValue<List<Plan>>() {
        @Override
        protected List<Plan> computeValue(Class<?> type) {
            return new ArrayList<>();
        }
    };
    static volatile boolean stuck;
    static volatile Handle last;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1000; i++) {
            PLANS.get(String.class).add(new Plan());
        }
        for (int i = 0; i < 400; i++) {
            last = new Handle();
        }
        last = null;
        do {
            System.gc();
        } while (!stuck);
        System.out.println("ready");
        System.in.read();
    }
}
