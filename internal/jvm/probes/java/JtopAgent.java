package java.lang;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The Java half of the agent: what its C calls, and what it calls there. One thread makes all requests. */
final class JtopAgent {
    private static final List<JtopSession> SESSIONS = new CopyOnWriteArrayList<>();

    static {
        rehearse();
    }

    private JtopAgent() {}

    static native Class<?>[] loadedClasses();

    /** Returns none for an array, or for a class that is not linked yet. */
    static native JtopMethod[] declaredMethods(Class<?> type);

    /** Returns a JVMTI error, or 0. */
    static native int retransform(Class<?>[] classes);

    /** Has the probes' classes initialized here, since a failure on a nearly full stack would be for good. */
    private static void rehearse() {
        JtopShadowStack stack = new JtopShadowStack(JtopProbe.thread());
        JtopProbe.exit(stack.push(new JtopTimer(0, 0, new JtopMethod("", "", ""))));
        new Throwable().getStackTrace();
    }

    /** Answers a request, which is a verb and its patterns on a line each, with JSON. */
    static byte[] serve(int connection, byte[] request) {
        JtopProbe.thread().busy = true; // the agent's thread is never the application's
        JtopJson reply = new JtopJson().begin();
        try {
            List<String> lines = Arrays.asList(new String(request, StandardCharsets.UTF_8).split("\n"));
            open(connection).serve(lines.get(0), lines.subList(1, lines.size()), reply);
        } catch (JtopSession.Rejection e) {
            reply = new JtopJson().begin().put("error", e.getMessage());
        } catch (RuntimeException | Error e) {
            reply = new JtopJson().begin().put("error", "timing failed in the JVM: " + e);
        }
        return reply.end().toString().getBytes(StandardCharsets.UTF_8);
    }

    private static JtopSession open(int connection) throws JtopSession.Rejection {
        int taken = 0;
        for (JtopSession session : SESSIONS) {
            if (session.connection == connection) {
                return session;
            }
            taken |= 1 << session.number;
        }
        int free = Integer.numberOfTrailingZeros(~taken);
        if (free >= JtopProbe.SESSIONS) {
            throw new JtopSession.Rejection(free + " other jtops are timing methods in this JVM: end one");
        }
        JtopSession session = new JtopSession(connection, free);
        SESSIONS.add(session);
        return session;
    }

    /**
     * Takes the probes of ended connections out, and returns whether any session is left. If it fails for want of heap,
     * the probes are idle, and it can be called again.
     */
    static boolean close(int endedConnections) {
        for (int i = SESSIONS.size() - 1; i >= 0; i--) {
            if ((endedConnections >> SESSIONS.get(i).connection & 1) != 0) {
                SESSIONS.get(i).removeAll();
                SESSIONS.remove(i);
            }
        }
        return !SESSIONS.isEmpty();
    }

    /**
     * Returns a class that is being retransformed or redefined, by anyone and on any thread, with the probes of every
     * session. Returns null if it has none.
     */
    static byte[] transform(Class<?> type, byte[] original) {
        JtopProbe.PerThread thread = JtopProbe.thread();
        boolean wasBusy = thread.busy;
        thread.busy = true;
        try {
            byte[] bytes = original;
            for (JtopSession session : SESSIONS) {
                bytes = session.transform(type, bytes);
            }
            return bytes == original ? null : bytes;
        } finally {
            thread.busy = wasBusy;
        }
    }
}
