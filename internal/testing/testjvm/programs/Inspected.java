import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.LockSupport;

/** Has static fields of known values, and a monitor that a thread waits for. With an argument, it collects garbage all the time. */
public final class Inspected {
    enum Mode { FAST, SAFE, OFF }

    static class Base {
        static int inherited = 7;
        int size = 1;
    }

    static final class Pool extends Base {
        int size = 20;
        long waited = -5_000_000_000L;
        double load = 0.75;
        float ratio = Float.NaN;
        boolean open = true;
        char mark = 'é';
        short small = -3;
        String name = "main";
        String wide = "日本\u001b[2J";
        Mode mode = Mode.SAFE;
        Integer boxed = 42;
        AtomicLong served = new AtomicLong(9);
        StringBuilder log = new StringBuilder("so far");
        int[] sizes = {1, 2, 3};
        Object none;
        Pool self = this;
    }

    static final class Secrets {
        String url = "jdbc:postgresql://shop:hunter2@db/orders";
        String password = "hunter2";
        char[] passphrase = "hunter2".toCharArray();
        byte[] privateKey = "hunter2".getBytes(StandardCharsets.UTF_8);
        byte[] request = "GET /?token=hunter2".getBytes(StandardCharsets.UTF_8);
        List<String> credentials = Arrays.asList("hunter2");
        String[] arguments = {"--password", "hunter2"};
        Map<String, String> settings = new HashMap<>(Collections.singletonMap("db.password", "hunter2"));
        Map.Entry<String, String> header = new AbstractMap.SimpleEntry<>("Authorization", "hunter2");
    }

    /** Objects that hold a secret without a name or a text that gives it away. */
    static final Object[] parsed = {
        java.net.URI.create("postgres://shop:hunter2@db/orders"), java.net.URI.create("redis://hunter2@cache"),
        java.net.URI.create("https://hooks.example.com/services/hunter2"), new java.net.HttpCookie("id", "hunter2"),
        Collections.singletonMap("password", "hunter2"), "<password>hunter2</password>", "{\\\"password\\\": \\\"hunter2\\\"}",
        new Thread("GET https://example.com/?q=hunter2"),
    };

    static final class Config extends Base {
        static final Config INSTANCE = new Config();
        final Pool pool = new Pool();
        final Secrets kept = new Secrets();
    }

    static final class Gate {
        int passed = 3;
    }

    /** Each has the elements 1 and 2. */
    static final List<Object> lists = new ArrayList<>();
    /** Each maps 1 to "one" and 2 to "two". */
    static final List<Object> maps = new ArrayList<>();
    static final Map<Mode, Set<Mode>> modes = new EnumMap<>(Collections.singletonMap(Mode.SAFE, EnumSet.of(Mode.FAST, Mode.OFF)));
    /** Its keys collide, so that a bucket is a tree. */
    static final Map<Long, Integer> crowded = new ConcurrentHashMap<>(256);
    static volatile Object garbage;

    static <Q extends Queue<Integer>> Q wrapped(Q queue, int turns) {
        for (int i = 0; i < turns; i++) {
            queue.add(0);
            queue.remove();
        }
        queue.addAll(Arrays.asList(1, 2));
        return queue;
    }

    static void fill() throws ReflectiveOperationException {
        List<Integer> two = Arrays.asList(1, 2);
        Collections.addAll(lists, two, new ArrayList<>(two), new LinkedList<>(two), new Vector<>(two), new CopyOnWriteArrayList<>(two),
                new HashSet<>(two), new LinkedHashSet<>(two), new TreeSet<>(two), new ConcurrentSkipListSet<>(two),
                new CopyOnWriteArraySet<>(two), new PriorityQueue<>(two), new PriorityBlockingQueue<>(two),
                wrapped(new ArrayDeque<>(), 15), wrapped(new ArrayDeque<>(), 16), wrapped(new ArrayBlockingQueue<>(3), 2),
                wrapped(new LinkedBlockingQueue<>(), 1), wrapped(new LinkedBlockingDeque<>(), 1),
                wrapped(new ConcurrentLinkedQueue<>(), 1), wrapped(new ConcurrentLinkedDeque<>(), 1),
                Collections.unmodifiableList(Collections.synchronizedList(two)), two.toArray());
        Map<Integer, String> map = new HashMap<>();
        map.put(1, "one");
        map.put(2, "two");
        Properties properties = new Properties();
        properties.putAll(map);
        Collections.addAll(maps, map, new LinkedHashMap<>(map), new TreeMap<>(map), new Hashtable<>(map), new WeakHashMap<>(map),
                new IdentityHashMap<>(map), new ConcurrentHashMap<>(map), new ConcurrentSkipListMap<>(map), properties,
                Collections.unmodifiableMap(map));
        lists.add(new ConcurrentHashMap<>(map).keySet());
        for (Method copy : List.class.getMethods()) {
            if (copy.getName().equals("copyOf")) { // from JDK 10
                lists.add(copy.invoke(null, two));
                lists.add(Set.class.getMethod("copyOf", Collection.class).invoke(null, two));
                maps.add(Map.class.getMethod("copyOf", Map.class).invoke(null, map));
            }
        }
        for (long i = 0; i < 20; i++) {
            crowded.put(i << 32 | i, (int) i);
        }
    }

    public static void main(String[] args) throws Exception {
        fill();
        garbage = Config.INSTANCE;
        Gate gate = new Gate();
        Thread waiter = new Thread(() -> {
            synchronized (gate) {
                gate.passed++;
            }
        }, "waiter");
        waiter.setDaemon(true);
        synchronized (gate) {
            for (waiter.start(); waiter.getState() != Thread.State.BLOCKED;) {
                Thread.yield();
            }
            System.out.println("ready");
            while (args.length > 0 && System.in.available() == 0) {
                garbage = new byte[1 << 16];
                lists.set(0, Arrays.asList(1, 2));
                System.gc();
                LockSupport.parkNanos(20_000_000);
            }
            while (System.in.read() >= 0) {
                continue;
            }
        }
    }
}
