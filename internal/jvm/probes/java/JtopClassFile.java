package java.lang;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** A class file being read, whose constant pool can grow. */
final class JtopClassFile {
    private static final int POOL_COUNT_OFFSET = 8;
    private static final int UTF8 = 1, LONG = 5, DOUBLE = 6, CLASS = 7, STRING = 8, METHOD = 10, NAME_AND_TYPE = 12;
    /** The size of a constant after its tag, by tag. A text has its own length on top. */
    private static final byte[] CONSTANT_SIZES = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    /** Bytes being written. */
    static final class Output extends DataOutputStream {
        Output() {
            super(new ByteArrayOutputStream());
        }

        byte[] bytes() {
            return ((ByteArrayOutputStream) out).toByteArray();
        }

        void writeAttribute(int name, byte[] content) throws IOException {
            writeShort(name);
            writeInt(content.length);
            write(content);
        }
    }

    /** Positioned after the constant pool at first. */
    final ByteBuffer in;
    private final int[] offsets;
    private final int poolEnd;
    private final Output added = new Output();
    private final Map<String, Integer> addedIndexes = new HashMap<>();

    JtopClassFile(byte[] bytes) throws IOException {
        in = ByteBuffer.wrap(bytes);
        skip(in, POOL_COUNT_OFFSET);
        offsets = new int[in.getChar()];
        for (int i = 1; i < offsets.length; i++) {
            int tag = in.get();
            if (tag < 0 || tag >= CONSTANT_SIZES.length || CONSTANT_SIZES[tag] == 0) {
                throw new IOException("its class file has a constant of the unknown kind " + tag);
            }
            offsets[i] = in.position();
            skip(in, CONSTANT_SIZES[tag] + (tag == UTF8 ? in.getChar(offsets[i]) : 0));
            if (tag == LONG || tag == DOUBLE) {
                i++;
            }
        }
        poolEnd = in.position();
    }

    static void skip(ByteBuffer in, int count) {
        in.position(in.position() + count);
    }

    static byte[] take(ByteBuffer in, int count) {
        if (count < 0 || count > in.remaining()) {
            throw new IndexOutOfBoundsException("class file cut short");
        }
        byte[] bytes = new byte[count];
        in.get(bytes);
        return bytes;
    }

    String text(int index) throws IOException {
        return DataInputStream.readUTF(
                new DataInputStream(new ByteArrayInputStream(in.array(), offsets[index], poolEnd)));
    }

    /** Returns a class constant's name, with slashes. */
    String className(int index) throws IOException {
        return text(part(index, 0));
    }

    /** Returns what a method constant refers to. */
    JtopMethod method(int index) throws IOException {
        int nameAndType = part(index, 1);
        String owner = className(part(index, 0)).replace('/', '.');
        return new JtopMethod(owner, text(part(nameAndType, 0)), text(part(nameAndType, 1)));
    }

    private int part(int index, int part) {
        return in.getChar(offsets[index] + 2 * part);
    }

    int addText(String text) throws IOException {
        Integer known = addedIndexes.get("'" + text);
        if (known != null) {
            return known;
        }
        added.writeByte(UTF8);
        added.writeUTF(text);
        return nextIndex("'" + text);
    }

    int addClass(String name) throws IOException {
        return add(CLASS, addText(name));
    }

    int addString(String text) throws IOException {
        return add(STRING, addText(text));
    }

    int addMethod(String owner, String name, String descriptor) throws IOException {
        return add(METHOD, addClass(owner), add(NAME_AND_TYPE, addText(name), addText(descriptor)));
    }

    private int add(int tag, int... parts) throws IOException {
        String key = tag + Arrays.toString(parts);
        Integer known = addedIndexes.get(key);
        if (known != null) {
            return known;
        }
        added.writeByte(tag);
        for (int part : parts) {
            added.writeShort(part);
        }
        return nextIndex(key);
    }

    private int nextIndex(String key) {
        int index = offsets.length + addedIndexes.size();
        addedIndexes.put(key, index);
        return index;
    }

    /** Returns the class file with the grown pool, and with other bytes in place of all that follows it. */
    byte[] withBody(byte[] body) throws IOException {
        int count = offsets.length + addedIndexes.size();
        if (count > Character.MAX_VALUE) {
            throw new IOException("its class has no room for more constants");
        }
        Output out = new Output();
        out.write(in.array(), 0, POOL_COUNT_OFFSET);
        out.writeShort(count);
        out.write(in.array(), POOL_COUNT_OFFSET + 2, poolEnd - POOL_COUNT_OFFSET - 2);
        out.write(added.bytes());
        out.write(body);
        return out.bytes();
    }
}
