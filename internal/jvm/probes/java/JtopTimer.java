package java.lang;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** One method that one jtop times. Classes of one name in several loaders share it. */
final class JtopTimer {
    final int session;
    final int probeId;
    final long bit;
    /** Interned. */
    final String key;
    final JtopMethod method;
    /** Weak, so that timing keeps no class from being unloaded. */
    private final List<WeakReference<Class<?>>> holders = new CopyOnWriteArrayList<>();

    /** Null once timing has stopped. */
    volatile JtopTally tally = new JtopTally();
    /** Calls that a probe had no stack or heap to record. It is not atomic: there is no stack for that. */
    volatile int missed;
    volatile List<JtopMethod> callees = Collections.emptyList();
    /** Why the method has no probes, or null if it has. */
    volatile String refusal = "the JVM did not let jtop see its code";

    JtopTimer(int session, int probeId, JtopMethod method) {
        this.session = session;
        this.probeId = probeId;
        this.bit = 1L << probeId;
        this.key = method.key().intern();
        this.method = new JtopMethod(method.className, method.name, method.descriptor);
    }

    boolean hasProbes() {
        return tally != null && refusal == null;
    }

    void addHolder(Class<?> holder) {
        holders.add(new WeakReference<Class<?>>(holder));
    }

    List<Class<?>> holders() {
        List<Class<?>> alive = new ArrayList<>();
        for (WeakReference<Class<?>> reference : holders) {
            Class<?> holder = reference.get();
            if (holder != null) {
                alive.add(holder);
            }
        }
        return alive;
    }

    /** Makes the probes idle, and lets go of what is large: old shadow frames may hold the timer for long. */
    void stop() {
        if (JtopProbe.TIMERS[probeId] == this) {
            JtopProbe.TIMERS[probeId] = null;
        }
        tally = null;
        callees = Collections.emptyList();
    }
}
