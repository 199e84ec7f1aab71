import java.io.File;
import org.netbeans.lib.profiler.heap.Heap;
import org.netbeans.lib.profiler.heap.HeapFactory;

/** Opens a heap dump with the HPROF reader of NetBeans, and prints how many instances of a class it holds. */
public class CountInDump {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        System.out.println(heap.getJavaClassByName(args[1]).getInstancesCount());
    }
}
