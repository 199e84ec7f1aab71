package java.lang;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;

/** The methods that one jtop times. */
final class JtopSession {
    static final int MAX_METHODS = 256;
    /** Keeps small what a report takes of the application's heap. */
    private static final int FRAMES_PER_REPORT = 4096;

    /** A request that changed nothing. The message is for the user. */
    static final class Rejection extends Exception {
        private static final long serialVersionUID = 1;

        Rejection(String message) {
            super(message);
        }
    }

    /** Ids go round, so that a call racing with the removal of its probes is not billed to the next method. */
    private static int lastProbeId;

    final int connection;
    final int number;
    /** Read without a lock by whoever retransforms a class. */
    private final List<JtopTimer> timers = new CopyOnWriteArrayList<>();

    JtopSession(int connection, int number) {
        this.connection = connection;
        this.number = number;
    }

    void serve(String verb, List<String> patterns, JtopJson reply) throws Rejection {
        switch (verb) {
            case "add":
                add(search(patterns), reply);
                break;
            case "callees":
                add(searchCallees(patterns), reply);
                break;
            case "remove":
                List<JtopTimer> removed = timersOf(patterns);
                remove(removed);
                putKeys(reply, removed);
                break;
            case "reset":
                for (JtopTimer timer : timers) {
                    timer.tally = timer.tally == null ? null : new JtopTally();
                    timer.missed = 0;
                }
                break;
            case "report":
                report(reply);
                break;
            default:
                throw new Rejection("unknown request " + verb);
        }
    }

    private static JtopSearch search(List<String> patterns) throws Rejection {
        JtopSearch search = new JtopSearch();
        for (String pattern : patterns) {
            if (!search.addMatches(new JtopPattern(pattern))) {
                throw new Rejection("no method matches " + pattern
                        + ": name it by the class that declares it, which the JVM must have used by now");
            }
        }
        return search;
    }

    private JtopSearch searchCallees(List<String> patterns) throws Rejection {
        JtopSearch search = new JtopSearch();
        for (JtopTimer timer : timersOf(patterns)) {
            search.addCallees(timer);
        }
        return search;
    }

    private List<JtopTimer> timersOf(List<String> patterns) throws Rejection {
        Map<String, JtopTimer> matches = new LinkedHashMap<>();
        for (String text : patterns) {
            JtopPattern pattern = new JtopPattern(text);
            boolean any = false;
            for (JtopTimer timer : timers) {
                if (pattern.matches(timer.method)) {
                    matches.put(timer.key, timer);
                    any = true;
                }
            }
            if (!any) {
                throw new Rejection("no timed method matches " + text);
            }
        }
        return new ArrayList<>(matches.values());
    }

    private void add(JtopSearch search, JtopJson reply) throws Rejection {
        removeProbeless();
        List<JtopMethod> methods = accepted(search);
        Map<String, JtopTimer> byKey = new HashMap<>();
        for (JtopTimer timer : timers) {
            byKey.put(timer.key, timer);
        }
        Set<String> keys = new HashSet<>(byKey.keySet());
        for (JtopMethod method : methods) {
            keys.add(method.key());
        }
        if (keys.size() > MAX_METHODS || search.gaveUp) {
            throw new Rejection("that makes more than " + MAX_METHODS + " methods, the most that jtop times at once: "
                    + "use a narrower pattern");
        }

        List<JtopTimer> added = new ArrayList<>();
        Set<Class<?>> changed = new HashSet<>();
        for (JtopMethod method : methods) {
            JtopTimer timer = byKey.get(method.key());
            if (timer == null) {
                timer = newTimer(method);
                byKey.put(timer.key, timer);
                added.add(timer);
            }
            if (!timer.holders().contains(method.holder)) {
                timer.addHolder(method.holder);
                changed.add(method.holder);
            }
        }
        putProbesIn(changed, added, search.refused);
        putKeys(reply, added);
        reply.beginList("refused");
        for (Map.Entry<String, String> refusal : search.refused.entrySet()) {
            reply.begin().put("key", refusal.getKey()).put("reason", refusal.getValue()).end();
        }
        reply.endList();
    }

    private static List<JtopMethod> accepted(JtopSearch search) {
        List<JtopMethod> methods = new ArrayList<>();
        JtopRefusals refusals = new JtopRefusals();
        for (JtopMethod method : search.found) {
            String reason = refusals.reason(method);
            if (reason == null) {
                methods.add(method);
            } else {
                search.refused.put(method.key(), reason);
            }
        }
        return methods;
    }

    private JtopTimer newTimer(JtopMethod method) {
        do {
            lastProbeId = (lastProbeId + 1) % JtopProbe.TIMERS.length;
        } while (JtopProbe.TIMERS[lastProbeId] != null);
        JtopTimer timer = new JtopTimer(number, lastProbeId, method);
        timers.add(timer);
        JtopProbe.TIMERS[timer.probeId] = timer;
        return timer;
    }

    /** Moves the timers that got no probes from added to refused. */
    private void putProbesIn(Set<Class<?>> classes, List<JtopTimer> added, Map<String, String> refused) {
        Map<Class<?>, Integer> errors = retransform(classes);
        for (JtopTimer timer : added) {
            for (Class<?> holder : timer.holders()) {
                if (errors.containsKey(holder)) {
                    timer.refusal = "the JVM refused to change its class (JVMTI error " + errors.get(holder) + ")";
                }
            }
            if (timer.refusal != null) {
                refused.put(timer.key, timer.refusal);
            }
        }
        removeProbeless(); // and so the probes of a namesake in another loader
        added.retainAll(timers);
    }

    /** A method can also lose its probes later, when another agent changes it, or half-way through a request. */
    private void removeProbeless() {
        List<JtopTimer> probeless = new ArrayList<>();
        for (JtopTimer timer : timers) {
            if (!timer.hasProbes()) {
                probeless.add(timer);
            }
        }
        remove(probeless);
    }

    void removeAll() {
        for (int i = 0; i < timers.size(); i++) {
            timers.get(i).stop(); // first, as this needs no heap
        }
        remove(new ArrayList<>(timers));
    }

    private void remove(Collection<JtopTimer> unwanted) {
        Set<Class<?>> classes = new HashSet<>();
        for (JtopTimer timer : unwanted) {
            classes.addAll(timer.holders());
            timer.stop();
        }
        retransform(classes);
        timers.removeAll(unwanted);
    }

    /** Returns the JVMTI error of each class that stays as it was. */
    private Map<Class<?>, Integer> retransform(Set<Class<?>> classes) {
        for (JtopTimer timer : timers) {
            if (timer.tally != null) {
                timer.tally.resolveStacks();
            }
        }
        Map<Class<?>, Integer> errors = new HashMap<>();
        // All in one pause if that works, but one class that fails fails them all.
        if (!classes.isEmpty() && JtopAgent.retransform(classes.toArray(new Class<?>[0])) != 0) {
            for (Class<?> type : classes) {
                int error = JtopAgent.retransform(new Class<?>[] {type});
                if (error != 0) {
                    errors.put(type, error);
                }
            }
        }
        return errors;
    }

    /** Returns the same array if the session times nothing in the class. */
    byte[] transform(Class<?> type, byte[] bytes) {
        final Map<String, JtopTimer> wanted = new HashMap<>();
        for (JtopTimer timer : timers) {
            if (timer.tally != null && timer.holders().contains(type)) {
                wanted.put(timer.key, timer);
            }
        }
        try {
            return wanted.isEmpty() ? bytes : JtopRewriter.rewrite(bytes, new JtopRewriter.Plan() {
                @Override
                public int probeId(JtopMethod method) {
                    return wanted.containsKey(method.key()) ? wanted.get(method.key()).probeId : -1;
                }

                @Override
                public void rewritten(JtopMethod method, List<JtopMethod> callees) {
                    wanted.get(method.key()).callees = callees;
                    wanted.get(method.key()).refusal = null;
                }

                @Override
                public void refused(JtopMethod method, String reason) {
                    wanted.get(method.key()).refusal = reason;
                }
            });
        } catch (IOException | RuntimeException e) {
            for (JtopTimer timer : wanted.values()) {
                timer.refusal = e instanceof IOException ? e.getMessage() : "jtop cannot read its class file: " + e;
            }
            return bytes;
        }
    }

    private static void putKeys(JtopJson reply, List<JtopTimer> changed) {
        reply.beginList("methods");
        for (JtopTimer timer : changed) {
            reply.begin().put("key", timer.key).end();
        }
        reply.endList();
    }

    private void report(JtopJson reply) {
        int room = FRAMES_PER_REPORT;
        reply.beginList("methods");
        for (JtopTimer timer : timers) {
            if (timer.hasProbes()) {
                room = timer.tally.report(reply.begin().put("key", timer.key).put("missed", timer.missed), room);
                reply.end();
            }
        }
        reply.endList().put("more", room <= 0);
    }
}
