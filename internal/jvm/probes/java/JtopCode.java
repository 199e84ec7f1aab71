package java.lang;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Rewrites one Code attribute into the likeness of:
 *
 * <pre>
 * Object call = JtopProbe.enter(id);
 * try { ...; JtopProbe.exit(call); return; } catch (Throwable e) { JtopProbe.fail(call); throw e; }
 * </pre>
 *
 * The verifier lets no handler cover a constructor's super(...) or this(...), and wants different handlers before and
 * after it. That call is left uncovered, between JtopProbe.delegate and JtopProbe.delegated.
 */
final class JtopCode {
    private static final int SIPUSH = 17, LDC_W = 19, ALOAD = 25, ASTORE = 58, IINC = 132, IFEQ = 153, JSR = 168;
    private static final int TABLESWITCH = 170, LOOKUPSWITCH = 171, IRETURN = 172, RETURN = 177;
    private static final int INVOKEVIRTUAL = 182, INVOKESPECIAL = 183, INVOKESTATIC = 184, INVOKEINTERFACE = 185;
    private static final int NEW = 187, ATHROW = 191, WIDE = 196, IFNULL = 198, IFNONNULL = 199, GOTO_W = 200;
    /** The length of each instruction by opcode, 32 to a line; 0 where it varies. */
    private static final String LENGTHS = ""
            + "11111111111111112323322222111111"
            + "11111111111111111111112222211111"
            + "11111111111111111111111111111111"
            + "11111111111111111111111111111111"
            + "11113111111111111111111113333333"
            + "33333333320011111133333335532311"
            + "3311043355";
    /** HotSpot compiles no longer method. */
    private static final int HUGE_METHOD = 8000;
    private static final String TOO_LARGE = "it is too large to take probes";

    /** What a stretch of code needs of a handler. */
    private enum Cover { NONE, BEFORE_SUPER, NORMAL }

    /** The methods that the code calls, known after withProbes. */
    final List<JtopMethod> callees = new ArrayList<>();

    private final JtopClassFile file;
    private final JtopMethod method;
    private final JtopFrames frames;
    private final int maxStack;
    /** The local that holds what JtopProbe.enter returned. */
    private final int slot;
    private final ByteBuffer code;
    private final ByteBuffer exceptions;
    /** The tables of lines and variables, by their name's constant. A name can occur more than once. */
    private final List<Integer> tableNames = new ArrayList<>();
    private final List<ByteBuffer> tables = new ArrayList<>();

    private final JtopClassFile.Output out = new JtopClassFile.Output();
    /** Where each instruction went. A probe before it counts as its start. */
    private final int[] moved;
    /** Each is {new offset of the instruction, of its operand, the operand's size, old offset of the target}. */
    private final List<int[]> jumps = new ArrayList<>();
    /** The new offsets at which the cover changes, in order. */
    private final Map<Integer, Cover> covers = new LinkedHashMap<>();
    private Cover cover;
    private int unconstructedObjects;

    JtopCode(JtopClassFile file, JtopMethod method, boolean isStatic, byte[] attribute) throws IOException {
        this.file = file;
        this.method = method;
        ByteBuffer in = ByteBuffer.wrap(attribute);
        maxStack = in.getChar();
        slot = in.getChar();
        code = ByteBuffer.wrap(JtopClassFile.take(in, in.getInt()));
        exceptions = ByteBuffer.wrap(JtopClassFile.take(in, 8 * in.getChar()));
        moved = new int[code.limit() + 1];
        frames = new JtopFrames(file);
        // Other attributes of code, such as type annotations, are dropped by the JVM too.
        for (int count = in.getChar(); count > 0; count--) {
            int nameIndex = in.getChar();
            String name = file.text(nameIndex);
            ByteBuffer content = ByteBuffer.wrap(JtopClassFile.take(in, in.getInt()));
            if (name.equals("StackMapTable")) {
                frames.read(content, method, isStatic);
            } else if (name.matches("LineNumberTable|LocalVariable(Type)?Table")) {
                tableNames.add(nameIndex);
                tables.add(content);
            }
        }
    }

    /** Returns the new attribute. The exception's message says why there can be none. */
    byte[] withProbes(int probeId) throws IOException {
        emit(SIPUSH, probeId);
        emitProbe("enter", "(I)Ljava/lang/Object;");
        emitSlot(ASTORE);
        setCover(method.isConstructor() ? Cover.BEFORE_SUPER : Cover.NORMAL);
        while (code.hasRemaining()) {
            copyInstruction();
        }
        moved[code.limit()] = out.size();
        setCover(Cover.NONE);
        byte[] exceptionTable = emitHandlers();
        if (Math.max(out.size(), Math.max(maxStack + 2, slot + 1)) > Character.MAX_VALUE) {
            throw new IOException(TOO_LARGE);
        }
        if (code.limit() <= HUGE_METHOD && out.size() > HUGE_METHOD) {
            throw new IOException("with probes it would be too large for the JIT compiler");
        }

        JtopClassFile.Output attribute = new JtopClassFile.Output();
        attribute.writeShort(maxStack + 2);
        attribute.writeShort(slot + 1);
        attribute.writeInt(out.size());
        attribute.write(withJumpsMended(out.bytes()));
        attribute.writeShort(exceptionTable.length / 8);
        attribute.write(exceptionTable);
        attribute.writeShort(tables.size() + 1);
        for (int i = 0; i < tables.size(); i++) {
            attribute.writeAttribute(tableNames.get(i), moveTable(file.text(tableNames.get(i)), tables.get(i)));
        }
        attribute.writeAttribute(file.addText("StackMapTable"), frames.write(moved, slot));
        return attribute.bytes();
    }

    private void copyInstruction() throws IOException {
        int offset = code.position();
        int opcode = code.get(offset) & 0xff;
        moved[offset] = out.size();
        setCover(frames.uninitializedAt(offset, cover == Cover.BEFORE_SUPER) ? Cover.BEFORE_SUPER : Cover.NORMAL);
        if (opcode >= LENGTHS.length()) {
            throw new IOException("it has the unknown instruction " + opcode);
        } else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
            copySwitch(offset, opcode);
        } else if (opcode >= IFEQ && opcode <= JSR || opcode == IFNULL || opcode == IFNONNULL || opcode >= GOTO_W) {
            copy(1);
            copyJump(offset, opcode >= GOTO_W ? 4 : 2);
        } else if (opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE) {
            copyCall(opcode, file.method(code.getChar(offset + 1)));
        } else if (opcode == WIDE) {
            copy((code.get(offset + 1) & 0xff) == IINC ? 6 : 4);
        } else {
            if (opcode >= IRETURN && opcode <= RETURN) {
                emitCallProbe("exit");
            } else if (opcode == NEW) {
                unconstructedObjects++;
            }
            copy(LENGTHS.charAt(opcode) - '0');
        }
    }

    private void copyCall(int opcode, JtopMethod callee) throws IOException {
        callees.add(callee);
        if (opcode == INVOKESPECIAL && callee.isConstructor()) {
            if (cover == Cover.BEFORE_SUPER && unconstructedObjects == 0) {
                copyDelegation(callee);
                return;
            }
            unconstructedObjects = Math.max(unconstructedObjects - 1, 0);
        }
        copy(LENGTHS.charAt(opcode) - '0');
    }

    private void copyDelegation(JtopMethod constructor) throws IOException {
        boolean canThrow = !constructor.className.equals("java.lang.Object");
        if (canThrow) {
            emitSlot(ALOAD);
            emit(LDC_W, file.addString(constructor.key()));
            emitProbe("delegate", "(Ljava/lang/Object;Ljava/lang/String;)V");
        }
        setCover(Cover.NONE);
        copy(3);
        setCover(Cover.NORMAL);
        if (canThrow) {
            emitCallProbe("delegated");
        }
    }

    private void copySwitch(int offset, int opcode) throws IOException {
        copy(1);
        JtopClassFile.skip(code, -code.position() & 3);
        out.write(new byte[-out.size() & 3]);
        copyJump(offset, 4);
        int cases = copyInt();
        if (opcode == TABLESWITCH) {
            cases = copyInt() - cases + 1;
        }
        for (; cases > 0; cases--) {
            copy(opcode == LOOKUPSWITCH ? 4 : 0);
            copyJump(offset, 4);
        }
    }

    private void copyJump(int offset, int size) throws IOException {
        int target = offset + (size == 4 ? code.getInt() : code.getShort());
        jumps.add(new int[] {moved[offset], out.size(), size, target});
        out.write(new byte[size]);
    }

    private byte[] withJumpsMended(byte[] newCode) throws IOException {
        ByteBuffer buffer = ByteBuffer.wrap(newCode);
        for (int[] jump : jumps) {
            int distance = moved[jump[3]] - jump[0];
            if (jump[2] == 4) {
                buffer.putInt(jump[1], distance);
            } else if (distance == (short) distance) {
                buffer.putShort(jump[1], (short) distance);
            } else {
                throw new IOException(TOO_LARGE);
            }
        }
        return newCode;
    }

    /** Returns the exception table. The method's own handlers come first, and so keep their turn. */
    private byte[] emitHandlers() throws IOException {
        JtopClassFile.Output table = new JtopClassFile.Output();
        while (exceptions.hasRemaining()) {
            for (int i = 0; i < 3; i++) {
                table.writeShort(moved[exceptions.getChar()]);
            }
            table.writeShort(exceptions.getChar());
        }
        List<Integer> bounds = new ArrayList<>(covers.keySet());
        for (int i = 0; i + 1 < bounds.size(); i++) {
            Cover kind = covers.get(bounds.get(i));
            if (kind != Cover.NONE) {
                table.writeShort(bounds.get(i));
                table.writeShort(bounds.get(i + 1));
                table.writeShort(out.size());
                table.writeShort(0); // any exception
                frames.addHandler(out.size(), kind == Cover.BEFORE_SUPER);
                emitCallProbe("fail");
                out.writeByte(ATHROW);
            }
        }
        return table.bytes();
    }

    private byte[] moveTable(String name, ByteBuffer table) {
        boolean lines = name.equals("LineNumberTable");
        for (int entry = 2; entry < table.limit(); entry += lines ? 4 : 10) {
            int start = table.getChar(entry);
            int newStart = start == 0 ? 0 : moved[start];
            table.putChar(entry, (char) newStart);
            if (!lines) {
                table.putChar(entry + 2, (char) (moved[start + table.getChar(entry + 2)] - newStart));
            }
        }
        return table.array();
    }

    private void setCover(Cover next) {
        if (next != cover) {
            covers.put(out.size(), next);
            cover = next;
        }
    }

    private void emitCallProbe(String name) throws IOException {
        emitSlot(ALOAD);
        emitProbe(name, "(Ljava/lang/Object;)V");
    }

    private void emitProbe(String name, String descriptor) throws IOException {
        emit(INVOKESTATIC, file.addMethod("java/lang/JtopProbe", name, descriptor));
    }

    private void emitSlot(int opcode) throws IOException {
        if (slot > 0xff) {
            out.writeByte(WIDE);
            emit(opcode, slot);
        } else {
            out.writeByte(opcode);
            out.writeByte(slot);
        }
    }

    private void emit(int opcode, int operand) throws IOException {
        out.writeByte(opcode);
        out.writeShort(operand);
    }

    private void copy(int count) throws IOException {
        out.write(JtopClassFile.take(code, count));
    }

    private int copyInt() throws IOException {
        int value = code.getInt();
        out.writeInt(value);
        return value;
    }
}
