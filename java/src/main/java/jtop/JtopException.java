package jtop;

/** jtop refused a command, or could not be run. The message names the cause and the cure. */
public final class JtopException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    JtopException(String message, Throwable cause) {
        super(message, cause);
    }
}
