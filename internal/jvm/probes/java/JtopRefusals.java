package java.lang;

import java.lang.reflect.Modifier;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/** Says which methods cannot be timed safely or exactly, as far as that is known without their code. */
final class JtopRefusals {
    static final String OWN_CLASSES = "java.lang.Jtop";
    static final String INTRINSIC = "the JIT compiler replaces it with code of its own, so calls would be missed";

    /** What a probe runs before it can tell that it is inside a probe, and what changes the current thread. */
    private static final Pattern BENEATH_PROBES = Pattern.compile(
            "java\\.lang\\.(Jtop.*|Object|Thread|ThreadLocal|(Base)?VirtualThread|ref\\.(Weak)?Reference)(\\$.*)?"
            + "|jdk\\.internal\\.vm\\..*");
    /** Later JDKs mark their intrinsics with an annotation, which the rewriter sees. */
    private static final Pattern JDK8_INTRINSICS = Pattern.compile(
            "java\\.lang\\.(Math\\.(abs|sin|cos|tan|atan2|sqrt|log|log10|pow|exp|min|max|.*Exact)"
            + "|String\\.(<init>|compareTo|indexOf|equals)|String(Builder|Buffer)\\.(<init>|append|toString)"
            + "|(Boolean|Byte|Character|Short|Integer|Long|Float|Double)"
            + "\\.(valueOf|.*Value|.*Bits|numberOf.*|bitCount|reverseBytes)|Integer\\.toString|Class\\.cast"
            + "|reflect\\.(Method\\.invoke|Array\\.newInstance))"
            + "|java\\.util\\.Arrays\\.(copyOf|copyOfRange|equals)|java\\.nio\\.Buffer\\.checkIndex"
            + "|java\\.math\\.BigInteger\\.(multiplyToLen|impl.*)|sun\\.misc\\.Unsafe\\..*"
            + "|sun\\.nio\\.cs\\.ISO_8859_1\\$Encoder\\.(implE|e)ncodeISOArray"
            + "|(com\\.sun\\.crypto|sun\\.security)\\.provider\\..*\\.(impl(Compress|Encrypt|Decrypt).*|processBlocks)");
    private static final boolean JDK8 = System.getProperty("java.specification.version", "").equals("1.8");
    private static final int LOADER_PATIENCE_SECONDS = 5;

    private final Map<ClassLoader, Boolean> reachesProbes = new IdentityHashMap<>();

    /** Returns why a method cannot be timed, or null. */
    String reason(JtopMethod method) {
        if (Modifier.isNative(method.modifiers)) {
            return "it is native, and has no bytecode";
        } else if (Modifier.isAbstract(method.modifiers)) {
            return "it is abstract, and no loaded class that jtop can change implements it";
        } else if (method.name.equals("<clinit>")) {
            return "a class is initialized only once";
        } else if (BENEATH_PROBES.matcher(method.className).matches()) {
            return "the probes themselves depend on its class";
        } else if (JDK8 && JDK8_INTRINSICS.matcher(method.className + "." + method.name).matches()) {
            return INTRINSIC;
        } else if (JtopSearch.isHidden(method.holder) || method.className.startsWith("java.lang.invoke.")) {
            return "its class is generated or linked by the JVM itself";
        } else if (!reachesProbes(method.holder.getClassLoader())) {
            return "its class loader does not find jtop's probes";
        }
        return null;
    }

    /** Asks on another thread, since a loader is the application's code and may hang. */
    private boolean reachesProbes(final ClassLoader loader) {
        if (loader != null && !reachesProbes.containsKey(loader)) {
            FutureTask<Boolean> question = new FutureTask<>(new Callable<Boolean>() {
                @Override
                public Boolean call() throws ClassNotFoundException {
                    JtopProbe.thread().busy = true;
                    return Class.forName(JtopProbe.class.getName(), false, loader) == JtopProbe.class;
                }
            });
            Thread asker = new Thread(question, "jtop loader check");
            asker.setDaemon(true);
            asker.start();
            try {
                reachesProbes.put(loader, question.get(LOADER_PATIENCE_SECONDS, TimeUnit.SECONDS));
            } catch (ExecutionException | InterruptedException | TimeoutException e) {
                reachesProbes.put(loader, false);
            }
        }
        return loader == null || reachesProbes.get(loader);
    }
}
