import kotlin.text.StringsKt;

/** Keeps calling a function of Kotlin's library that is made of inline functions. */
public final class KotlinUser {
    static volatile String sink;

    public static void main(String[] args) {
        System.out.println("ready");
        while (true) {
            sink = StringsKt.trimIndent("  a\n  b\n  c\n  d");
        }
    }
}
