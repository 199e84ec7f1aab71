import groovy.lang.GroovyShell;

/** Compiles and runs a Groovy script again and again: closures, invokedynamic, and classes that come and go. */
public final class Scripted {
    private static final String SCRIPT = String.join("\n",
            "class Account { String owner; BigDecimal balance }",
            "def accounts = (1..300).collect { new Account(owner: \"user-${it % 17}\", balance: it * 1.25) }",
            "def fib; fib = { n -> n < 2 ? n : fib(n - 1) + fib(n - 2) }",
            "(1..40).sum {",
            "    def totals = accounts.groupBy { it.owner }.collectEntries { k, v -> [k, v*.balance.sum()] }",
            "    def text = totals.sort { -it.value }.collect { k, v -> \"$k=$v\" }.join(',')",
            "    text.replaceAll(/\\d+/) { it.reverse() }.size() + fib(14)",
            "}");

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(() -> {
            while (new GroovyShell().evaluate(SCRIPT) != null) {
                Thread.yield();
            }
        }, "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }
}
