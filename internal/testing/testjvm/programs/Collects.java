/** Makes garbage beside 8 MiB that stay, asks for three collections, and waits. */
public class Collects {
    static final byte[][] kept = new byte[1024][8192];
    static volatile byte[] garbage;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3; i++) {
            System.gc();
            for (int j = 0; j < 3000; j++) {
                garbage = new byte[8192];
            }
        }
        System.out.println("ready");
        while (System.in.read() >= 0) {}
    }
}
