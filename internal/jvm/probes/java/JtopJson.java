package java.lang;

/** Writes the JSON of a reply. */
final class JtopJson {
    private static final int MAX_TEXT = 2000;

    private final StringBuilder text = new StringBuilder();

    JtopJson begin() {
        separate().append('{');
        return this;
    }

    JtopJson end() {
        text.append('}');
        return this;
    }

    JtopJson beginList(String name) {
        field(name).append('[');
        return this;
    }

    JtopJson endList() {
        text.append(']');
        return this;
    }

    JtopJson put(String name, long value) {
        field(name).append(value);
        return this;
    }

    JtopJson put(String name, boolean value) {
        field(name).append(value);
        return this;
    }

    /** Writes null as the empty text, and nothing but ASCII. */
    JtopJson put(String name, String value) {
        field(name).append('"');
        for (int i = 0; value != null && i < Math.min(value.length(), MAX_TEXT); i++) {
            char c = value.charAt(i);
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                text.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
            } else {
                text.append(c);
            }
        }
        text.append('"');
        return this;
    }

    private StringBuilder field(String name) {
        return separate().append('"').append(name).append("\":");
    }

    private StringBuilder separate() {
        char last = text.length() == 0 ? '{' : text.charAt(text.length() - 1);
        return last == '{' || last == '[' ? text : text.append(',');
    }

    @Override
    public String toString() {
        return text.toString();
    }
}
