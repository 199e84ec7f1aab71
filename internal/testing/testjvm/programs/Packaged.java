import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import javax.tools.ToolProvider;

/**
 * Builds one small application with a library that nobody has heard of, in the ways that people ship one: thin.jar,
 * shaded.jar, boot.jar and shop.war. Its arguments are the folder to write to, Spring Boot's loader and the servlet API.
 */
public final class Packaged {
    private static final String MAIN = "com/acme/shop/Main", CORE = "com/acme/core/Cart", LIBRARY = "net/obscure/Tool";
    private static final String LISTENER = "com/acme/shop/Listener";

    private static File folder;

    public static void main(String[] args) throws Exception {
        folder = new File(args[0]);
        List<String> options = new ArrayList<>(Arrays.asList("-cp", args[2]));
        options.add(source(LIBRARY, "{}"));
        options.add(source(CORE, "extends net.obscure.Tool {}"));
        options.add(source(MAIN, "{ public static void main(String[] args) throws Exception {"
                + "new com.acme.core.Cart(); System.out.println(\"ready\"); System.in.read(); } }"));
        options.add(source(LISTENER, "implements javax.servlet.ServletContextListener {"
                + "public Listener() { new com.acme.core.Cart(); System.out.println(\"ready\"); } }"));
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options.toArray(new String[0])) != 0) {
            System.exit(1);
        }
        byte[] core = zip(classes("", CORE)), library = zip(classes("", LIBRARY));
        write("core.jar", core);
        write("library.jar", library);
        write("thin.jar", jar(classes("", MAIN), "Main-Class: com.acme.shop.Main\nClass-Path: core.jar library.jar\n"));
        write("shaded.jar", jar(classes("", MAIN, CORE, LIBRARY), "Main-Class: com.acme.shop.Main\n"));

        Map<String, byte[]> boot = nested("BOOT-INF/", MAIN, core, library);
        try (ZipFile loader = new ZipFile(args[1])) {
            for (ZipEntry entry : Collections.list(loader.entries())) {
                byte[] bytes = new byte[(int) entry.getSize()];
                new DataInputStream(loader.getInputStream(entry)).readFully(bytes);
                boot.put(entry.getName(), bytes);
            }
        }
        String launcher = boot.containsKey("org/springframework/boot/loader/JarLauncher.class") ? "JarLauncher" : "launch.JarLauncher";
        write("boot.jar", jar(boot, "Main-Class: org.springframework.boot.loader." + launcher + "\nStart-Class: com.acme.shop.Main\n"));

        Map<String, byte[]> war = nested("WEB-INF/", LISTENER, core, library);
        war.put("WEB-INF/web.xml", "<web-app><listener><listener-class>com.acme.shop.Listener</listener-class></listener></web-app>".getBytes());
        write("shop.war", zip(war));
        System.out.println("ready");
    }

    private static String source(String path, String body) throws Exception {
        File file = new File(path);
        return write(path + ".java", ("package " + file.getParent().replace('/', '.') + "; public class " + file.getName() + " " + body).getBytes());
    }

    private static String write(String path, byte[] bytes) throws Exception {
        File file = new File(folder, path);
        Files.createDirectories(file.getParentFile().toPath());
        return Files.write(file.toPath(), bytes).toString();
    }

    private static Map<String, byte[]> classes(String under, String... paths) throws Exception {
        Map<String, byte[]> entries = new LinkedHashMap<>();
        for (String path : paths) {
            entries.put(under + path + ".class", Files.readAllBytes(new File(folder, path + ".class").toPath()));
        }
        return entries;
    }

    private static Map<String, byte[]> nested(String under, String own, byte[] core, byte[] library) throws Exception {
        Map<String, byte[]> entries = classes(under + "classes/", own);
        entries.put(under + "classes/", new byte[0]);
        entries.put(under + "lib/core.jar", core);
        entries.put(under + "lib/library.jar", library);
        return entries;
    }

    private static byte[] jar(Map<String, byte[]> entries, String manifest) throws Exception {
        entries.put("META-INF/MANIFEST.MF", ("Manifest-Version: 1.0\n" + manifest).getBytes());
        return zip(entries);
    }

    /** Spring Boot reads nested jars in place, so nothing is compressed. */
    private static byte[] zip(Map<String, byte[]> entries) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            zip.setMethod(ZipOutputStream.STORED);
            for (Map.Entry<String, byte[]> file : entries.entrySet()) {
                ZipEntry entry = new ZipEntry(file.getKey());
                CRC32 sum = new CRC32();
                sum.update(file.getValue());
                entry.setSize(file.getValue().length);
                entry.setCrc(sum.getValue());
                zip.putNextEntry(entry);
                zip.write(file.getValue());
            }
        }
        return bytes.toByteArray();
    }
}
