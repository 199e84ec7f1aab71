/** Works in a thread whose name holds secrets. */
public final class Telltale {
    static volatile long sink;

    public static void main(String[] args) {
        String url = "https://shop:hunter2@api.example/v1?q=hunter2";
        new Thread(new ThreadGroup(url), () -> {
            while (true) {
                sink++;
            }
        }, "OkHttp " + url).start();
        System.out.println("ready");
    }
}
