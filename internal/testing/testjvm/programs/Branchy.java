/** Calls a method whose branches go each way a known share of the time. */
public final class Branchy {
    static volatile int sink;

    static int choose(int i, Object any) {
        int result = any.hashCode() & 1;
        if (i % 4 == 0) { // if
            result += String.valueOf(any).length();
        }
        switch (i % 5) { // table
            case 0: result += 2; break;
            case 1: result += 3; break;
            case 2: result += 5; break;
            default: result += 7;
        }
        switch (i % 10 * 1000) { // lookup
            case 0: return result;
            case 7000: return -result;
            default: return any == null ? 0 : result + 1;
        }
    }

    static int choose(long never) {
        return never > 0 ? 1 : 0;
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (int i = 0; System.in.available() == 0;) {
            for (int end = i + 2000; i < end; i++) {
                sink += choose(i, "text");
            }
            i %= 1_000_000;
            Thread.sleep(1);
        }
    }
}
