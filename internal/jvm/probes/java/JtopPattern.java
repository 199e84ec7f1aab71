package java.lang;

/** CLASS.METHOD, with a descriptor or without. A star stands for any text, and CLASS may lack its package. */
final class JtopPattern {
    private final String className;
    private final String name;
    private final String descriptor;

    JtopPattern(String text) {
        int parenthesis = text.indexOf('(') < 0 ? text.length() : text.indexOf('(');
        int dot = text.lastIndexOf('.', parenthesis);
        className = text.substring(0, dot);
        name = text.substring(dot + 1, parenthesis);
        descriptor = text.substring(parenthesis);
    }

    boolean hasWildcard() {
        return className.contains("*") || name.contains("*");
    }

    boolean hasDescriptor() {
        return !descriptor.isEmpty();
    }

    boolean matchesClass(String candidate) {
        return glob(className, candidate)
                || glob(className, candidate.substring(candidate.lastIndexOf('.') + 1))
                || name.equals("*") && glob(className + ".*", candidate); // com.acme.* means a package
    }

    boolean matches(JtopMethod method) {
        return matchesClass(method.className) && glob(name, method.name) && method.descriptor.startsWith(descriptor);
    }

    /** Takes time in proportion to the product of the lengths at worst, which a regular expression would not. */
    private static boolean glob(String pattern, String text) {
        int at = 0;
        int afterStar = -1;
        int retryFrom = 0;
        for (int i = 0; i < text.length(); ) {
            if (at < pattern.length() && pattern.charAt(at) == '*') {
                afterStar = ++at;
                retryFrom = i;
            } else if (at < pattern.length() && pattern.charAt(at) == text.charAt(i)) {
                at++;
                i++;
            } else if (afterStar >= 0) {
                at = afterStar;
                i = ++retryFrom;
            } else {
                return false;
            }
        }
        while (at < pattern.length() && pattern.charAt(at) == '*') {
            at++;
        }
        return at == pattern.length();
    }
}
