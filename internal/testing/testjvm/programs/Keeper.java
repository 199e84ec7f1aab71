import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps three large collections while it replaces entries and makes garbage. Each line on standard input adds to a small
 * list that nothing empties, and to a cache with a bound. With a second argument it goes on as that program.
 * Usage: java Keeper ORDERS [MAIN]
 */
public final class Keeper {
    static final class Order {
        final byte[] payload = new byte[160];
    }

    static final class Listener {
        final long[] state = new long[100];
    }

    static final class Journal {
        final List<String> lines = new LinkedList<>();
    }

    static final Map<Long, Order> orders = new ConcurrentHashMap<>();
    static final Journal journal = new Journal();
    static volatile Object garbage;

    private final List<int[]> prices = new ArrayList<>();
    private final List<Listener> listeners = new ArrayList<>();
    private final Map<Integer, byte[]> pages = new LinkedHashMap<>();

    public static void main(String[] args) throws ReflectiveOperationException {
        int count = Integer.parseInt(args[0]);
        Keeper keeper = fill(count);
        new Thread(() -> churn(count), "churn").start();
        if (args.length > 1) {
            Class.forName(args[1]).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        }
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            keeper.grow();
            System.out.println(keeper.listeners.size());
        }
    }

    static Keeper fill(int count) {
        Keeper keeper = new Keeper();
        for (long i = 0; i < count; i++) {
            orders.put(i, new Order());
            keeper.prices.add(new int[20]);
            if (i % 2 == 0) {
                journal.lines.add("line " + i);
            }
        }
        return keeper;
    }

    static void churn(int count) {
        for (long i = 0; ; i++) {
            orders.put(i * 7919 % count, new Order());
            for (int j = 0; j < 20; j++) {
                garbage = new byte[1000];
            }
            LockSupport.parkNanos(500_000);
        }
    }

    private void grow() {
        for (int i = 0; i < 1000; i++) {
            subscribe(new Listener());
            remember(listeners.size());
        }
    }

    private void subscribe(Listener listener) {
        if (!listeners.isEmpty() && listeners.get(0) == listener) {
            return;
        }
        listeners.add(listener); // adds
    }

    private void remember(int number) {
        pages.put(number, new byte[900]);
        if (pages.size() > 50_000) {
            pages.remove(pages.keySet().iterator().next());
        }
    }
}
