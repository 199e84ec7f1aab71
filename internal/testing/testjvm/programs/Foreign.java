import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Sorts with the C library's qsort and a comparator in Java: foreign calls down and up. JDK 22+. */
@SuppressWarnings("restricted")
public final class Foreign {
    public static void main(String[] args) throws Throwable {
        Thread.ofPlatform().name("worker").daemon().start(Foreign::work);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }

    private static void work() {
        Linker linker = Linker.nativeLinker();
        var element = ValueLayout.ADDRESS.withTargetLayout(ValueLayout.JAVA_INT);
        FunctionDescriptor comparison = FunctionDescriptor.of(ValueLayout.JAVA_INT, element, element);
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().findOrThrow("qsort"), FunctionDescriptor
                .ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
        try (Arena arena = Arena.ofConfined()) {
            MethodHandle compare = MethodHandles.lookup().findStatic(Foreign.class, "compare", comparison.toMethodType());
            MemorySegment comparator = linker.upcallStub(compare, comparison, arena);
            MemorySegment numbers = arena.allocate(ValueLayout.JAVA_INT, 64);
            while (true) {
                qsort.invokeExact(numbers, 64L, 4L, comparator);
            }
        } catch (Throwable t) {
            t.printStackTrace();
            System.exit(1);
        }
    }

    private static int compare(MemorySegment a, MemorySegment b) {
        return Integer.compare(a.get(ValueLayout.JAVA_INT, 0), b.get(ValueLayout.JAVA_INT, 0));
    }
}
