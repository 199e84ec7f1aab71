import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Puts probes into every method of the jars that it is given, or of the JDK's compiler, and has the JVM verify them.
 * The rewriter is on the class path, in the package jtop.test.
 */
public class Rewrites {
    static final class Loader extends ClassLoader {
        final Map<String, byte[]> classes;

        Loader(Map<String, byte[]> classes) {
            this.classes = classes;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            byte[] bytes = classes.get(name);
            if (bytes == null) {
                return super.loadClass(name, resolve);
            }
            Class<?> loaded = findLoadedClass(name);
            return loaded != null ? loaded : defineClass(name, bytes, 0, bytes.length);
        }

        /** Returns what is wrong with a class, or null. Listing its constructors links it, and so verifies it. */
        Throwable link(String name) {
            try {
                loadClass(name).getDeclaredConstructors();
                return null;
            } catch (ClassNotFoundException | LinkageError e) {
                return e;
            }
        }
    }

    static int rewritten;
    static int refused;
    static Method rewrite;
    static Object everyMethod;

    static void findRewriter() throws Exception {
        Class<?> plan = Class.forName(System.getProperty("probes") + "Rewriter$Plan");
        everyMethod = Proxy.newProxyInstance(plan.getClassLoader(), new Class<?>[] {plan}, (proxy, method, args) -> {
            rewritten += method.getName().equals("rewritten") ? 1 : 0;
            refused += method.getName().equals("refused") ? 1 : 0;
            return 7;
        });
        rewrite = Class.forName(System.getProperty("probes") + "Rewriter").getDeclaredMethod("rewrite", byte[].class, plan);
        rewrite.setAccessible(true);
    }

    static Map<String, byte[]> read(Path root) throws IOException {
        Map<String, byte[]> classes = new TreeMap<>();
        try (Stream<Path> files = Files.walk(root)) {
            for (Path file : (Iterable<Path>) files::iterator) {
                String name = root.relativize(file).toString();
                if (name.endsWith(".class") && !name.contains("-")) {
                    classes.put(name.replaceAll("\\.class$", "").replace('/', '.'), Files.readAllBytes(file));
                }
            }
        }
        return classes;
    }

    static Path open(String jar) throws IOException {
        if (Files.isDirectory(Paths.get(jar))) {
            return Paths.get(jar);
        }
        if (!jar.equals("compiler")) {
            return FileSystems.newFileSystem(Paths.get(jar), (ClassLoader) null).getPath("/");
        }
        Path tools = Paths.get(System.getProperty("java.home"), "..", "lib", "tools.jar");
        if (Files.exists(tools)) {
            return open(tools.toString());
        }
        return FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/jdk.compiler");
    }

    /** Returns the counts of classes, of those verified, of methods rewritten and of those refused; or a failure. */
    static String verify(Map<String, byte[]> originals, int times) throws Exception {
        Map<String, byte[]> classes = new TreeMap<>(originals);
        for (Map.Entry<String, byte[]> entry : classes.entrySet()) {
            for (int i = 0; i < times; i++) {
                entry.setValue((byte[]) rewrite.invoke(null, entry.getValue(), everyMethod));
            }
        }
        Loader loader = new Loader(classes);
        Loader plain = new Loader(originals);
        int verified = 0;
        for (String name : classes.keySet()) {
            Throwable failure = loader.link(name);
            if (failure == null) {
                verified++;
            } else if (failure instanceof VerifyError || failure instanceof ClassFormatError || plain.link(name) == null) {
                return (name + ": " + failure).replace('\n', ' ');
            }
        }
        return classes.size() + " " + verified + " " + rewritten + " " + refused;
    }

    /** Returns how many damaged classes were turned down, or the first error that is no orderly refusal. */
    static String damage(List<byte[]> classes, int rounds) throws Exception {
        Random random = new Random(1);
        int turnedDown = 0;
        for (int i = 0; i < rounds; i++) {
            byte[] bytes = classes.get(random.nextInt(classes.size())).clone();
            for (int j = 0; j < 4; j++) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            }
            try {
                rewrite.invoke(null, bytes, everyMethod);
            } catch (InvocationTargetException e) {
                if (e.getCause() instanceof Error) {
                    return e.getCause().toString();
                }
                turnedDown++;
            }
        }
        return Integer.toString(turnedDown);
    }

    public static void main(String[] args) throws Exception {
        findRewriter();
        Map<String, byte[]> classes = new TreeMap<>();
        for (int i = 2; i < args.length; i++) {
            classes.putAll(read(open(args[i])));
        }
        int count = Integer.parseInt(args[1]);
        System.out.println(args[0].equals("verify") ? verify(classes, count) : damage(new ArrayList<>(classes.values()), count));
    }
}
