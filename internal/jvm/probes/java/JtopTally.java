package java.lang;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** The counts of one timed method. Threads add to different stripes, so that they seldom share a cache line. */
final class JtopTally {
    private static final int STRIPES = Math.min(2 * Integer.highestOneBit(Runtime.getRuntime().availableProcessors()), 16);
    /** The first caller stands for none, and the last for all that found no room. */
    private static final int CALLERS = 32;
    private static final int SLOWEST = 5;
    private static final int MAX_STACK_DEPTH = 64;
    /** Each doubling of time has 2^STEP_BITS buckets, up to 2^42 ns, which is over an hour. */
    private static final int STEP_BITS = 4, BUCKETS = (42 - STEP_BITS + 1) << STEP_BITS;

    // The cells of a stripe. A caller has three: calls, time, and the part of that in recursive calls.
    private static final int EXCEPTIONS = 0, IN_CALLEES = 1, FIRST_CALLER = 2, CALLER_CELLS = 3;
    private static final int FIRST_BUCKET = FIRST_CALLER + CALLER_CELLS * CALLERS, CELLS = FIRST_BUCKET + BUCKETS;

    private static final class SlowCall {
        final long elapsed;
        final boolean threw;
        final long endedAt = System.currentTimeMillis();
        final String thread = Thread.currentThread().getName();
        final Throwable stack = new Throwable();
        /** A stack is reported once: jtop remembers it. */
        boolean reported;
        /** Kept until its id is known. A subclass can override getId, so no probe may call that. */
        private Thread caller = Thread.currentThread();
        private long threadId;

        SlowCall(long elapsed, boolean threw) {
            this.elapsed = elapsed;
            this.threw = threw;
        }

        long threadId() {
            Thread asked = caller;
            caller = null;
            if (asked != null) {
                try {
                    threadId = asked.getId();
                } catch (RuntimeException e) {
                    threadId = 0;
                }
            }
            return threadId;
        }
    }

    private final AtomicReferenceArray<AtomicLongArray> stripes = new AtomicReferenceArray<>(STRIPES);
    private final AtomicReferenceArray<String> callers = new AtomicReferenceArray<>(CALLERS);
    /** Slowest first. */
    private final AtomicReference<SlowCall[]> slowest = new AtomicReference<>(new SlowCall[0]);
    private volatile long slowAbove = -1;
    private final long start = System.nanoTime();

    void bill(int thread, long elapsed, long inCallees, String caller, boolean recursive, boolean threw) {
        AtomicLongArray cells = stripe(thread & (STRIPES - 1));
        int callerCell = FIRST_CALLER + (caller == null ? 0 : CALLER_CELLS * indexOf(caller));
        cells.getAndIncrement(callerCell);
        cells.getAndAdd(callerCell + 1, elapsed);
        cells.getAndIncrement(FIRST_BUCKET + bucketOf(elapsed));
        if (inCallees != 0) {
            cells.getAndAdd(IN_CALLEES, inCallees);
        }
        if (recursive) {
            cells.getAndAdd(callerCell + 2, elapsed);
        }
        if (threw) {
            cells.getAndIncrement(EXCEPTIONS);
        }
        if (elapsed > slowAbove) {
            keepSlow(new SlowCall(elapsed, threw));
        }
    }

    private AtomicLongArray stripe(int index) {
        if (stripes.get(index) == null) {
            stripes.compareAndSet(index, null, new AtomicLongArray(CELLS));
        }
        return stripes.get(index);
    }

    private int indexOf(String caller) {
        for (int i = 1; i < CALLERS - 1; i++) {
            if (callers.get(i) == null) {
                callers.compareAndSet(i, null, caller);
            }
            if (callers.get(i) == caller) { // interned
                return i;
            }
        }
        return CALLERS - 1;
    }

    private static int bucketOf(long elapsed) {
        int shift = Math.max(63 - STEP_BITS - Long.numberOfLeadingZeros(elapsed), 0);
        return Math.min((shift << STEP_BITS) + (int) (elapsed >> shift), BUCKETS - 1);
    }

    private static long startOf(int bucket) {
        int shift = Math.max((bucket >> STEP_BITS) - 1, 0);
        return (long) (bucket - (shift << STEP_BITS)) << shift;
    }

    private void keepSlow(SlowCall call) {
        SlowCall[] before;
        SlowCall[] after;
        do {
            before = slowest.get();
            after = Arrays.copyOf(before, before.length + 1);
            int place = before.length;
            for (; place > 0 && after[place - 1].elapsed < call.elapsed; place--) {
                after[place] = after[place - 1];
            }
            after[place] = call;
            after = Arrays.copyOf(after, Math.min(after.length, SLOWEST));
        } while (!slowest.compareAndSet(before, after));
        if (after.length == SLOWEST) {
            slowAbove = after[SLOWEST - 1].elapsed;
        }
    }

    /** Names the frames of the kept stacks, whose lines the JVM forgets when it retransforms their classes. */
    void resolveStacks() {
        for (SlowCall call : slowest.get()) {
            call.stack.getStackTrace();
        }
    }

    /** Leaves the stacks that it has no room for to a later report, and returns the room left, in frames. */
    int report(JtopJson json, int room) {
        reportCounts(json);
        json.beginList("slowest");
        for (SlowCall call : slowest.get()) {
            json.begin().put("time", call.elapsed).put("ended_at", call.endedAt);
            json.put("thread", call.thread).put("thread_id", call.threadId()).put("threw", call.threw);
            if (!call.reported && room > 0) {
                room -= reportStack(json, call.stack.getStackTrace());
                call.reported = true;
            }
            json.end();
        }
        json.endList();
        return room;
    }

    private void reportCounts(JtopJson json) {
        long[] sums = new long[CELLS];
        for (int i = 0; i < STRIPES; i++) {
            AtomicLongArray cells = stripes.get(i);
            for (int cell = 0; cells != null && cell < CELLS; cell++) {
                sums[cell] += cells.get(cell);
            }
        }
        json.put("timed_for", System.nanoTime() - start).put("exceptions", sums[EXCEPTIONS]);
        json.put("in_callees", sums[IN_CALLEES]);
        long inRecursion = 0;
        json.beginList("callers");
        for (int i = 0, cell = FIRST_CALLER; i < CALLERS; i++, cell += CALLER_CELLS) {
            if (sums[cell] != 0) {
                String key = i == 0 ? "" : i == CALLERS - 1 ? "*" : callers.get(i);
                json.begin().put("key", key).put("calls", sums[cell]).put("time", sums[cell + 1]);
                json.put("in_recursion", sums[cell + 2]).end();
                inRecursion += sums[cell + 2];
            }
        }
        json.endList().put("in_recursion", inRecursion).beginList("buckets");
        for (int i = 0; i < BUCKETS; i++) {
            if (sums[FIRST_BUCKET + i] != 0) {
                json.begin().put("from_ns", startOf(i)).put("to_ns", startOf(i + 1));
                json.put("calls", sums[FIRST_BUCKET + i]).end();
            }
        }
        json.endList();
    }

    private static int reportStack(JtopJson json, StackTraceElement[] trace) {
        int first = JtopShadowStack.firstOfApplication(trace);
        int end = Math.min(trace.length, first + MAX_STACK_DEPTH);
        json.put("cut", end < trace.length).beginList("stack");
        for (int i = first; i < end; i++) {
            json.begin().put("name", JtopShadowStack.nameOf(trace[i])).put("file", trace[i].getFileName());
            json.put("line", Math.max(trace[i].getLineNumber(), 0)).end();
        }
        json.endList();
        return end - first;
    }
}
