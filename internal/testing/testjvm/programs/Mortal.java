import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Ends in the way that a line of its input names. It answers first. */
public class Mortal {
    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String way; (way = input.readLine()) != null; ) {
            System.out.println("ok");
            switch (way) {
                case "crash":
                    crash();
                    break;
                case "fill":
                    fill();
                    break;
                case "survive":
                    try {
                        fill();
                    } catch (OutOfMemoryError e) {
                        System.out.println("survived");
                    }
                    break;
                case "throw":
                    System.gc();
                    System.gc();
                    throw new IllegalStateException();
                default:
                    System.exit(Integer.parseInt(way));
            }
        }
    }

    /** Gives zlib a stream at an address that is not mapped. */
    static void crash() throws Exception {
        Deflater deflater = new Deflater();
        Field reference = Deflater.class.getDeclaredField("zsRef");
        reference.setAccessible(true);
        Field address = reference.getType().getDeclaredField("address");
        address.setAccessible(true);
        address.setLong(reference.get(deflater), 8);
        deflater.reset(); // crash
    }

    static void fill() {
        List<byte[]> kept = new ArrayList<>();
        while (true) {
            kept.add(new byte[100_000]);
        }
    }
}
