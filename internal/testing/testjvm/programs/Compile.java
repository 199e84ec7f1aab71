import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.ToolProvider;

/** Runs javac in a loop. Usage: java Compile SOURCE... */
public final class Compile {
    public static void main(String[] args) throws Exception {
        Path classes = Files.createDirectories(java.nio.file.Paths.get("classes"));
        List<String> options = new ArrayList<>(Arrays.asList("-encoding", "UTF-8", "-d", classes.toString()));
        options.addAll(Arrays.asList(args));
        Thread worker = new Thread(() -> {
            while (ToolProvider.getSystemJavaCompiler().run(null, null, null, options.toArray(new String[0])) == 0) {
                Thread.yield();
            }
            System.exit(1);
        }, "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }
}
