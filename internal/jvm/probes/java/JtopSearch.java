package java.lang;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Finds methods among the loaded classes. It loads and initializes none. */
final class JtopSearch {
    private static final int MAX_IMPLEMENTATIONS = 16;
    /** More than can be timed, since some will be refused. */
    private static final int MAX_MATCHES = 2 * JtopSession.MAX_METHODS;
    /** Everything calls these, so timing them slows the whole JVM and says little about one caller. */
    private static final Pattern PLUMBING = Pattern.compile(
            "java\\.(lang(\\.invoke|\\.ref)?|util(\\.function|\\.stream|\\.concurrent\\.atomic)?)\\.[^.]*");

    final List<JtopMethod> found = new ArrayList<>();
    /** Reasons, by method key. */
    final Map<String, String> refused = new LinkedHashMap<>();
    /** Set when a pattern matched too much to go on. */
    boolean gaveUp;

    private final Class<?>[] classes = JtopAgent.loadedClasses();

    static boolean isHidden(Class<?> type) {
        return type.getName().indexOf('/') >= 0;
    }

    /** Adds the methods that a pattern names. Returns false if there is none. */
    boolean addMatches(JtopPattern pattern) {
        Set<String> keys = new HashSet<>();
        for (Class<?> type : classes) {
            if (!pattern.matchesClass(type.getName()) || isHidden(type) && pattern.hasWildcard()) {
                continue;
            }
            for (JtopMethod method : JtopAgent.declaredMethods(type)) {
                if (pattern.matches(method) && isMeant(pattern, method)) {
                    keys.add(method.key());
                    addOrImplementations(method);
                }
            }
            gaveUp |= keys.size() > MAX_MATCHES;
            if (gaveUp) {
                break;
            }
        }
        return gaveUp || !keys.isEmpty();
    }

    private static boolean isMeant(JtopPattern pattern, JtopMethod method) {
        if (method.isBridge()) {
            return pattern.hasDescriptor();
        }
        return !pattern.hasWildcard() || !Modifier.isAbstract(method.modifiers) && !method.name.equals("<clinit>");
    }

    private void addOrImplementations(JtopMethod method) {
        List<JtopMethod> implementations = new ArrayList<>();
        if (Modifier.isAbstract(method.modifiers)) {
            implementations = implementations(method.holder, method);
        }
        found.addAll(implementations.isEmpty() ? Arrays.asList(method) : implementations);
    }

    /** Adds what a timed method calls, and the bodies of its lambdas. */
    void addCallees(JtopTimer timer) {
        Map<String, JtopMethod> distinct = new LinkedHashMap<>();
        for (JtopMethod callee : timer.callees) {
            boolean sameClass = callee.className.equals(timer.method.className);
            if (sameClass || !PLUMBING.matcher(callee.className).matches()) {
                distinct.put(callee.key(), callee);
            }
        }
        for (Class<?> type : classes) {
            for (JtopMethod callee : distinct.values()) {
                if (type.getName().equals(callee.className)) {
                    addTargets(type, callee);
                }
            }
        }
        String lambdas = "lambda$" + (timer.method.isConstructor() ? "new" : timer.method.name) + "$";
        for (Class<?> holder : timer.holders()) {
            for (JtopMethod method : JtopAgent.declaredMethods(holder)) {
                if (method.name.startsWith(lambdas)) {
                    found.add(method);
                }
            }
        }
    }

    /** Adds the methods that a call of the given one on the given type can reach. */
    private void addTargets(Class<?> type, JtopMethod callee) {
        JtopMethod declared = resolve(type, callee);
        if (declared == null) {
            return;
        }
        List<JtopMethod> targets = declared.canBeOverridden() ? implementations(type, callee) : Arrays.asList(declared);
        if (targets.size() > MAX_IMPLEMENTATIONS) {
            refused.put(callee.key(), "it has " + targets.size() + " implementations: name those to time");
            return;
        }
        for (JtopMethod target : targets) {
            if (target.className.equals(callee.className) || !PLUMBING.matcher(target.className).matches()) {
                found.add(target);
            }
        }
    }

    private List<JtopMethod> implementations(Class<?> type, JtopMethod wanted) {
        Map<Class<?>, JtopMethod> byHolder = new LinkedHashMap<>();
        for (Class<?> subtype : classes) {
            JtopMethod method = type.isAssignableFrom(subtype) && !isHidden(subtype) ? resolve(subtype, wanted) : null;
            if (method != null && !Modifier.isAbstract(method.modifiers)) {
                byHolder.put(method.holder, method.isBridge() ? bridged(method) : method);
            }
        }
        return new ArrayList<>(byHolder.values());
    }

    /** Returns the method that a bridge leads to if its name tells, else the bridge. */
    private static JtopMethod bridged(JtopMethod bridge) {
        List<JtopMethod> namesakes = new ArrayList<>();
        for (JtopMethod method : JtopAgent.declaredMethods(bridge.holder)) {
            if (method.name.equals(bridge.name) && !method.isBridge()) {
                namesakes.add(method);
            }
        }
        return namesakes.size() == 1 ? namesakes.get(0) : bridge;
    }

    /** Returns the method that a type declares or inherits, or null. */
    private static JtopMethod resolve(Class<?> type, JtopMethod wanted) {
        if (type == null) {
            return null;
        }
        for (JtopMethod method : JtopAgent.declaredMethods(type)) {
            if (method.hasSignatureOf(wanted)) {
                return method;
            }
        }
        JtopMethod inherited = resolve(type.getSuperclass(), wanted);
        for (Class<?> face : type.getInterfaces()) {
            if (inherited == null || Modifier.isAbstract(inherited.modifiers)) {
                JtopMethod other = resolve(face, wanted);
                inherited = other == null ? inherited : other;
            }
        }
        return inherited;
    }
}
