package java.lang;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A method's StackMapTable. Probes add one local and leave the operand stack as they found it, so no type has to be
 * inferred and no class loaded. A type is held as its tag, plus its operand shifted left by a byte.
 */
final class JtopFrames {
    private static final int TOP = 0, INT = 1, FLOAT = 2, DOUBLE = 3, LONG = 4;
    private static final int UNINITIALIZED_THIS = 6, OBJECT = 7, UNINITIALIZED = 8;
    private static final int ONE_ITEM = 64, RESERVED = 128, ONE_ITEM_EXTENDED = 247, SAME_EXTENDED = 251, FULL = 255;

    private static final class Frame {
        final List<Integer> locals;
        final List<Integer> stack;

        Frame(List<Integer> locals, List<Integer> stack) {
            this.locals = locals;
            this.stack = stack;
        }
    }

    private final JtopClassFile file;
    /** By offset in the original code. */
    private final TreeMap<Integer, Frame> original = new TreeMap<>();
    /** By offset in the new code. */
    private final TreeMap<Integer, Frame> handlers = new TreeMap<>();

    JtopFrames(JtopClassFile file) {
        this.file = file;
    }

    void read(ByteBuffer in, JtopMethod method, boolean isStatic) throws IOException {
        List<Integer> locals = arguments(method, isStatic);
        int offset = -1;
        for (int count = in.getChar(); count > 0; count--) {
            int kind = in.get() & 0xff;
            if (kind >= RESERVED && kind < ONE_ITEM_EXTENDED) {
                throw new IOException("it has a stack map frame of the unknown kind " + kind);
            }
            offset += 1 + (kind < RESERVED ? kind % ONE_ITEM : in.getChar());
            int stackSize = kind >= ONE_ITEM && kind <= ONE_ITEM_EXTENDED ? 1 : 0;
            if (kind == FULL) {
                locals = readTypes(in, in.getChar());
                stackSize = in.getChar();
            } else if (kind > ONE_ITEM_EXTENDED) {
                int change = kind - SAME_EXTENDED;
                locals = new ArrayList<>(locals.subList(0, locals.size() + Math.min(change, 0)));
                locals.addAll(readTypes(in, change));
            }
            original.put(offset, new Frame(locals, readTypes(in, stackSize)));
        }
    }

    private static List<Integer> readTypes(ByteBuffer in, int count) {
        List<Integer> types = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int tag = in.get();
            types.add(tag >= OBJECT ? tag | in.getChar() << 8 : tag);
        }
        return types;
    }

    private List<Integer> arguments(JtopMethod method, boolean isStatic) throws IOException {
        List<Integer> types = new ArrayList<>();
        if (!isStatic) {
            types.add(method.isConstructor() ? UNINITIALIZED_THIS : object(method.className.replace('.', '/')));
        }
        String descriptor = method.descriptor;
        for (int start = 1, end = 1; descriptor.charAt(start) != ')'; start = ++end) {
            while (descriptor.charAt(end) == '[') {
                end++;
            }
            if (descriptor.charAt(end) == 'L') {
                end = descriptor.indexOf(';', end);
            }
            types.add(typeOf(descriptor.substring(start, end + 1)));
        }
        return types;
    }

    private int typeOf(String descriptor) throws IOException {
        switch (descriptor.charAt(0)) {
            case '[': return object(descriptor);
            case 'L': return object(descriptor.substring(1, descriptor.length() - 1));
            case 'J': return LONG;
            case 'D': return DOUBLE;
            case 'F': return FLOAT;
            default: return INT;
        }
    }

    private int object(String name) throws IOException {
        return OBJECT | file.addClass(name) << 8;
    }

    /** Says whether `this` awaits its constructor at an offset, given whether it did just before. */
    boolean uninitializedAt(int offset, boolean before) {
        Frame frame = original.get(offset);
        return frame == null ? before : frame.locals.contains(UNINITIALIZED_THIS);
    }

    void addHandler(int newOffset, boolean uninitialized) throws IOException {
        List<Integer> locals = Collections.nCopies(uninitialized ? 1 : 0, UNINITIALIZED_THIS);
        handlers.put(newOffset, new Frame(locals, Collections.singletonList(object("java/lang/Throwable"))));
    }

    /** Returns the table for the moved code, with an Object in the given slot of every frame. */
    byte[] write(int[] moved, int slot) throws IOException {
        TreeMap<Integer, Frame> frames = new TreeMap<>(handlers);
        for (Map.Entry<Integer, Frame> entry : original.entrySet()) {
            frames.put(moved[entry.getKey()], entry.getValue());
        }
        JtopClassFile.Output out = new JtopClassFile.Output();
        out.writeShort(frames.size());
        int previous = -1;
        for (Map.Entry<Integer, Frame> entry : frames.entrySet()) {
            out.writeByte(FULL);
            out.writeShort(entry.getKey() - previous - 1);
            previous = entry.getKey();
            writeTypes(out, withObjectAt(entry.getValue().locals, slot), moved);
            writeTypes(out, entry.getValue().stack, moved);
        }
        return out.bytes();
    }

    private List<Integer> withObjectAt(List<Integer> locals, int slot) throws IOException {
        int used = locals.size() + Collections.frequency(locals, LONG) + Collections.frequency(locals, DOUBLE);
        List<Integer> grown = new ArrayList<>(locals);
        grown.addAll(Collections.nCopies(slot - used, TOP));
        grown.add(object("java/lang/Object"));
        return grown;
    }

    private static void writeTypes(JtopClassFile.Output out, List<Integer> types, int[] moved) throws IOException {
        out.writeShort(types.size());
        for (int type : types) {
            int tag = type & 0xff;
            out.writeByte(tag);
            if (tag >= OBJECT) {
                out.writeShort(tag == UNINITIALIZED ? moved[type >> 8] : type >> 8);
            }
        }
    }
}
