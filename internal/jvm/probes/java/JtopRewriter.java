package java.lang;

import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.List;

/** Puts probes into chosen methods of a class file, and copies the rest as it is. */
final class JtopRewriter {
    /** Chooses the methods, and hears what became of each. */
    interface Plan {
        /** Returns the number that the method's probes are to pass, or -1 to leave it alone. */
        int probeId(JtopMethod method);

        void rewritten(JtopMethod method, List<JtopMethod> callees);

        void refused(JtopMethod method, String reason);
    }

    private final JtopClassFile file;
    private final ByteBuffer in;
    private final Plan plan;
    private final JtopClassFile.Output out = new JtopClassFile.Output();

    private JtopRewriter(byte[] classFile, Plan plan) throws IOException {
        this.file = new JtopClassFile(classFile);
        this.in = file.in;
        this.plan = plan;
    }

    /** The exception's message says why no method of the class can be timed. */
    static byte[] rewrite(byte[] classFile, Plan plan) throws IOException {
        return new JtopRewriter(classFile, plan).rewriteClass();
    }

    private byte[] rewriteClass() throws IOException {
        copyShort(); // modifiers
        String className = file.className(copyShort()).replace('/', '.');
        copyShort(); // superclass
        out.write(JtopClassFile.take(in, 2 * copyShort())); // interfaces
        for (int fields = copyShort(); fields > 0; fields--) {
            out.write(JtopClassFile.take(in, 6));
            for (int attributes = copyShort(); attributes > 0; attributes--) {
                out.writeAttribute(in.getChar(), JtopClassFile.take(in, in.getInt()));
            }
        }
        for (int methods = copyShort(); methods > 0; methods--) {
            rewriteMethod(className);
        }
        out.write(JtopClassFile.take(in, in.remaining()));
        return file.withBody(out.bytes());
    }

    private void rewriteMethod(String className) throws IOException {
        boolean isStatic = Modifier.isStatic(copyShort());
        JtopMethod method = new JtopMethod(className, file.text(copyShort()), file.text(copyShort()));
        int[] names = new int[copyShort()];
        byte[][] contents = new byte[names.length][];
        int code = -1;
        boolean intrinsic = false;
        for (int i = 0; i < names.length; i++) {
            names[i] = in.getChar();
            contents[i] = JtopClassFile.take(in, in.getInt());
            String name = file.text(names[i]);
            if (name.equals("Code")) {
                code = i;
            }
            intrinsic |= name.equals("RuntimeVisibleAnnotations") && marksIntrinsic(ByteBuffer.wrap(contents[i]));
        }
        int probeId = code < 0 ? -1 : plan.probeId(method);
        if (probeId >= 0 && intrinsic) {
            plan.refused(method, JtopRefusals.INTRINSIC);
        } else if (probeId >= 0) {
            try {
                JtopCode rewriter = new JtopCode(file, method, isStatic, contents[code]);
                contents[code] = rewriter.withProbes(probeId);
                plan.rewritten(method, rewriter.callees);
            } catch (IOException e) {
                plan.refused(method, e.getMessage());
            }
        }
        for (int i = 0; i < names.length; i++) {
            out.writeAttribute(names[i], contents[i]);
        }
    }

    private boolean marksIntrinsic(ByteBuffer annotations) throws IOException {
        for (int count = annotations.getChar(); count > 0; count--) {
            String type = file.text(annotations.getChar());
            if (type.startsWith("Ljdk/internal/") && type.endsWith("IntrinsicCandidate;")) {
                return true;
            }
            skipElements(annotations, true);
        }
        return false;
    }

    /** Skips the named values of an annotation, or the nameless ones of an array. */
    private static void skipElements(ByteBuffer annotations, boolean named) {
        for (int count = annotations.getChar(); count > 0; count--) {
            JtopClassFile.skip(annotations, named ? 2 : 0);
            int tag = annotations.get();
            JtopClassFile.skip(annotations, tag == '[' ? 0 : tag == 'e' ? 4 : 2);
            if (tag == '[' || tag == '@') {
                skipElements(annotations, tag == '@');
            }
        }
    }

    private int copyShort() throws IOException {
        int value = in.getChar();
        out.writeShort(value);
        return value;
    }
}
