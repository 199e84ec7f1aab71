package jtop.jmh;

import java.io.File;
import java.util.LinkedHashMap;
import java.util.Map;
import org.openjdk.jmh.profile.ProfilerException;

/** The options that follow the profiler's name, as in {@code -prof jtop.jmh.JtopProfiler:event=alloc;top=5}. */
final class Settings {
    private static final String HELP = "The options of jtop's profiler, parted by semicolons:\n"
            + "  event=cpu      what to record; commas part several\n"
            + "  interval=0     between samples, such as 1ms or 64k; 0 is the event's default\n"
            + "  dir=.          the folder for the snapshots\n"
            + "  top=20         how many methods to print\n"
            + "  path=jtop      the program\n"
            + "  sudo=false     whether to run it through sudo -n";

    final String event;
    final String interval;
    final File folder;
    final int top;
    final String path;
    final boolean sudo;

    Settings(String line) throws ProfilerException {
        Map<String, String> options = new LinkedHashMap<>();
        for (String option : line.split(";")) {
            String[] parts = option.trim().split("=", 2);
            options.put(parts[0], parts.length > 1 ? parts[1] : "");
        }
        options.remove("");
        event = take(options, "event", "cpu", "[a-z,-]+");
        interval = take(options, "interval", "0", "\\d\\S*");
        folder = new File(take(options, "dir", ".", ".+"));
        top = Integer.parseInt(take(options, "top", "20", "[1-9]\\d{0,2}"));
        path = take(options, "path", System.getProperty("jtop.path", "jtop"), ".+");
        sudo = Boolean.parseBoolean(take(options, "sudo", String.valueOf(Boolean.getBoolean("jtop.sudo")), "true|false"));
        if (!options.isEmpty()) {
            throw new ProfilerException(options.containsKey("help") ? HELP : "Unknown option " + options.keySet() + ". " + HELP);
        }
    }

    private static String take(Map<String, String> options, String name, String usual, String form) throws ProfilerException {
        String value = options.containsKey(name) ? options.remove(name) : usual;
        if (!value.matches(form)) {
            throw new ProfilerException("The option " + name + " cannot be \"" + value + "\". " + HELP);
        }
        return value;
    }
}
