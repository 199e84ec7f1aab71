package jtop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One {@code jtop ctl -p PID -}. It ends when its input does, and so with this JVM at the latest. */
final class Child {
    private static final Pattern HEADER = Pattern.compile("(ok|error) (\\d{1,9})");
    private static final String NO_PRIVILEGE = "no permission";
    private static final int MAX_HEADER_LENGTH = 80;
    private static final long EXIT_PATIENCE_MILLIS = 10_000;

    private final List<String> commandLine = new ArrayList<>();
    private final Process process;
    private final DataInputStream answers;
    private final Thread noteReader = new Thread(this::readNotes, "jtop notes");
    private volatile String lastNote = "it gave no reason";
    private boolean ended;

    Child(String path, boolean sudo) {
        if (sudo) {
            commandLine.addAll(Arrays.asList("sudo", "-n"));
        }
        try {
            // Java 8 has no call for the process id.
            String pid = new File("/proc/self").getCanonicalFile().getName();
            commandLine.addAll(Arrays.asList(path, "ctl", "-p", pid, "--framed", "-"));
            process = new ProcessBuilder(commandLine).start();
        } catch (IOException e) {
            String cure = sudo ? "install sudo, or run as root without it" : "put jtop on the PATH, or add -Djtop.path=FILE";
            throw new JtopException(e.getMessage() + ": " + cure, e);
        }
        answers = new DataInputStream(process.getInputStream());
        noteReader.setDaemon(true);
        noteReader.start();
    }

    boolean hasEnded() {
        return ended;
    }

    String ask(String command) {
        try {
            OutputStream commands = process.getOutputStream();
            commands.write((command + "\n").getBytes(UTF_8));
            commands.flush();
            return readAnswer();
        } catch (IOException e) {
            close();
            throw new JtopException("`" + String.join(" ", commandLine) + "` has ended: " + withCure(lastNote), e);
        }
    }

    private String readAnswer() throws IOException {
        Matcher header = HEADER.matcher(readHeader());
        if (!header.matches()) {
            lastNote = "it does not answer as jtop does";
            throw new IOException(lastNote);
        }
        byte[] body = new byte[Integer.parseInt(header.group(2))];
        answers.readFully(body);
        String answer = new String(body, UTF_8);
        if (header.group(1).equals("error")) {
            if (answer.contains(NO_PRIVILEGE)) {
                close(); // so that the next command can find a jtop that root has started since
            }
            throw new JtopException(withCure(answer), null);
        }
        return answer;
    }

    private String readHeader() throws IOException {
        StringBuilder header = new StringBuilder();
        for (int c = answers.read(); c != '\n' && header.length() < MAX_HEADER_LENGTH; c = answers.read()) {
            if (c < 0) {
                throw new EOFException();
            }
            header.append((char) c);
        }
        return header.toString();
    }

    /** jtop's own advice is for someone at a shell. */
    private static String withCure(String problem) {
        if (!problem.contains(NO_PRIVILEGE)) {
            return problem;
        }
        return problem + ". From Java: run this JVM as root, or allow `sudo -n jtop` and add -Djtop.sudo=true,"
                + " or have root run `jtop serve` for this JVM";
    }

    /** Passes on warnings, such as what a command costs the JVM. */
    private void readNotes() {
        try (BufferedReader notes = new BufferedReader(new InputStreamReader(process.getErrorStream(), UTF_8))) {
            for (String note = notes.readLine(); note != null; note = notes.readLine()) {
                lastNote = note;
                System.err.println(note);
            }
        } catch (IOException e) {
            lastNote = e.toString();
        }
    }

    void close() {
        ended = true;
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            // It has stopped reading, and its last note says why.
        }
        try {
            noteReader.join(EXIT_PATIENCE_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        process.destroy(); // which also closes the pipes, and so must come last
    }
}
