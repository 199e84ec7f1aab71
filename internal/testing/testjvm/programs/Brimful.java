/** Fills its heap to the last object, and then sleeps. */
public final class Brimful {
    static Object[] kept;

    public static void main(String[] args) throws Exception {
        java.io.OutputStream out = new java.io.FileOutputStream(java.io.FileDescriptor.out);
        byte[] ready = {'r', 'e', 'a', 'd', 'y', '\n'};
        out.write(ready, 0, 0);
        Thread.sleep(1);
        try {
            while (true) {
                kept = new Object[] {kept};
            }
        } catch (OutOfMemoryError full) {
            out.write(ready, 0, ready.length);
            Thread.sleep(Long.MAX_VALUE);
        }
    }
}
