package jtop;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Controls the profiling of this JVM, through the jtop that serves it or else one of its own.
 *
 * <p>The system property {@code jtop.path} names the program, unless it is on the PATH, and
 * {@code jtop.sudo=true} runs it through {@code sudo -n}. All methods are safe for concurrent use, and throw
 * {@link JtopException} if jtop fails.
 */
public final class Jtop implements AutoCloseable {
    private static final Jtop INSTANCE = new Jtop();
    private static final Pattern SAMPLES = Pattern.compile("^samples: +(\\d+)$", Pattern.MULTILINE);

    private Child child;

    private Jtop() {}

    /** Returns the one instance. jtop starts with the first command. */
    public static Jtop getInstance() {
        return INSTANCE;
    }

    /** Runs one line of jtop's command language, such as {@code dump cpu.html}, and returns the answer. */
    public synchronized String execute(String command) {
        if (command.indexOf('\n') >= 0) {
            throw new IllegalArgumentException("a command is one line: call execute once for each");
        }
        if (child == null || child.hasEnded()) {
            child = new Child(System.getProperty("jtop.path", "jtop"), Boolean.getBoolean("jtop.sudo"));
        }
        return child.ask(command);
    }

    /**
     * Records an event, and returns when samples are being taken.
     *
     * @param event such as {@code cpu}, {@code wall} or {@code alloc}; null for what ran last
     * @param interval between samples, in nanoseconds, bytes or occurrences as the event has it; 0 for the default
     * @param reset whether to forget the samples so far
     */
    public void start(String event, long interval, boolean reset) {
        execute("start " + (event == null ? "" : quote(event)) + " " + interval + (reset ? " --reset" : ""));
    }

    /** Stops recording, and returns when the last sample has been counted. */
    public void stop() {
        execute("stop");
    }

    /** Returns the number of samples since the last reset. */
    public long getSamples() {
        String status = execute("status");
        Matcher samples = SAMPLES.matcher(status);
        if (!samples.find()) {
            throw new JtopException("jtop's status has no count of samples: " + status, null);
        }
        return Long.parseLong(samples.group(1));
    }

    /**
     * Filters a running platform thread in or out. Once a thread is filtered in, only such threads are recorded.
     *
     * @param thread null for the current thread
     */
    @SuppressWarnings("deprecation") // Java 8 has no threadId
    public void filterThread(Thread thread, boolean enable) {
        long id = (thread == null ? Thread.currentThread() : thread).getId();
        execute("filter " + (enable ? "in" : "out") + " id=" + id);
    }

    /** Makes one word of a command out of any text, such as a path. */
    public static String quote(String word) {
        return '"' + word.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    /** Ends the child process, and with it a history that no other jtop holds. The next command starts a new one. */
    @Override
    public synchronized void close() {
        if (child != null) {
            child.close();
        }
    }
}
