package java.lang;

import java.lang.reflect.Modifier;

/** The name of a method, and where it is declared if that is known. */
final class JtopMethod {
    private static final int BRIDGE = 0x40;

    final String className;
    final String name;
    final String descriptor;
    /** Null in a mere reference to a method. */
    final Class<?> holder;
    final int modifiers;

    JtopMethod(String className, String name, String descriptor) {
        this(null, className, name, descriptor, 0);
    }

    /** The agent calls this. */
    JtopMethod(Class<?> holder, String name, String descriptor, int modifiers) {
        this(holder, holder.getName(), name, descriptor, modifiers);
    }

    private JtopMethod(Class<?> holder, String className, String name, String descriptor, int modifiers) {
        this.holder = holder;
        this.className = className;
        this.name = name;
        this.descriptor = descriptor;
        this.modifiers = modifiers;
    }

    /** Returns a name such as com.acme.Cart.total(I)J. */
    String key() {
        return className + "." + name + descriptor;
    }

    boolean hasSignatureOf(JtopMethod other) {
        return name.equals(other.name) && descriptor.equals(other.descriptor);
    }

    boolean isConstructor() {
        return name.equals("<init>");
    }

    boolean isBridge() {
        return (modifiers & BRIDGE) != 0;
    }

    boolean canBeOverridden() {
        return !isConstructor() && (modifiers & (Modifier.STATIC | Modifier.PRIVATE | Modifier.FINAL)) == 0;
    }
}
