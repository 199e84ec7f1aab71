import java.util.ArrayList;
import java.util.List;

/** Spends its time in a search of a list, which C2 inlines into the loop of main. Run it with -Xbatch. */
public final class Contains {
    static volatile boolean sink;

    static boolean isKnown(List<String> users, String user) {
        return users.contains(user);
    }

    public static void main(String[] args) {
        List<String> users = new ArrayList<>();
        for (int i = 0; i < 2000; i++) {
            users.add("user" + i);
        }
        for (long round = 0; ; round++) {
            sink = isKnown(users, "user" + round % 3000);
            if (round == 150_000) {
                System.out.println("ready");
            }
        }
    }
}
