package java.lang;

/**
 * What jtop's rewritten methods call. It is in java.lang because every class loader and module can reach that.
 *
 * A probe never blocks. If it runs out of stack or heap, it counts the call as missed and lets the method go on.
 */
public final class JtopProbe {
    /** How many jtops can time methods in one JVM at once. */
    static final int SESSIONS = 4;
    /** By probe id. The safepoint of a retransformation publishes a change. */
    static final JtopTimer[] TIMERS = new JtopTimer[2 * SESSIONS * JtopSession.MAX_METHODS];

    /** What the probes know of a thread, virtual or not. */
    static final class PerThread {
        /** Set while jtop's own code runs, whose calls of timed JDK methods must neither count nor recur. */
        boolean busy;
        /** Spreads threads over the stripes of a tally. A race for it does no harm. */
        final int number = threadsSeen++;
        final JtopShadowStack[] stacks = new JtopShadowStack[SESSIONS];
    }

    private static final ThreadLocal<PerThread> THREADS = new ThreadLocal<PerThread>() {
        @Override
        protected PerThread initialValue() {
            return new PerThread();
        }
    };

    private static int threadsSeen;

    private JtopProbe() {}

    static PerThread thread() {
        return THREADS.get();
    }

    /** Begins a call. The method passes the result, which may be null, to the other probes. */
    public static Object enter(int probeId) {
        JtopTimer timer = TIMERS[probeId];
        if (timer == null) {
            return null;
        }
        try {
            PerThread thread = THREADS.get();
            if (thread.busy) {
                return null;
            }
            JtopShadowStack stack = thread.stacks[timer.session];
            if (stack == null) {
                stack = thread.stacks[timer.session] = new JtopShadowStack(thread);
            }
            return stack.push(timer);
        } catch (VirtualMachineError outOfStackOrHeap) {
            timer.missed++;
            return null;
        }
    }

    /** Ends a call that returns. */
    public static void exit(Object call) {
        if (call != null) {
            ((JtopShadowStack.Frame) call).end(false);
        }
    }

    /** Ends a call that throws. */
    public static void fail(Object call) {
        if (call != null) {
            ((JtopShadowStack.Frame) call).end(true);
        }
    }

    /** Says that a constructor is about to call the one with the given key, and will not see it throw. */
    public static void delegate(Object call, String key) {
        if (call != null) {
            ((JtopShadowStack.Frame) call).delegate = key;
        }
    }

    /** Says that the other constructor has returned. */
    public static void delegated(Object call) {
        delegate(call, null);
    }
}
