import java.io.File;
import org.openjdk.jmc.common.IMCFrame;
import org.openjdk.jmc.common.IMCMethod;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.IMCThread;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.IMemberAccessor;
import org.openjdk.jmc.common.item.IType;
import org.openjdk.jmc.common.unit.UnitLookup;
import org.openjdk.jmc.common.util.FormatToolkit;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints a line for each event with a stack in a JFR file, as JDK Mission Control's parser reads it. */
public class MissionControl {
    public static void main(String[] args) throws Exception {
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(args[0]))) {
            IType<IItem> type = items.getType();
            IMemberAccessor<IMCStackTrace, IItem> stacks = JfrAttributes.EVENT_STACKTRACE.getAccessor(type);
            IMemberAccessor<IMCThread, IItem> threads = JfrAttributes.EVENT_THREAD.getAccessor(type);
            for (IItem item : items) {
                if (stacks == null || stacks.getMember(item) == null) continue;
                String thread = threads == null ? "-" : threads.getMember(item).getThreadName();
                long second = JfrAttributes.START_TIME.getAccessor(type).getMember(item).clampedFloorIn(UnitLookup.EPOCH_S);
                StringBuilder line = new StringBuilder(type.getIdentifier() + " " + second + " " + thread);
                for (IMCFrame frame : stacks.getMember(item).getFrames()) {
                    IMCMethod method = frame.getMethod();
                    String name = FormatToolkit.getHumanReadable(method, false, false, true, true, true, false);
                    line.append(';').append(name).append(':').append(frame.getFrameLineNumber());
                }
                System.out.println(line);
            }
        }
        System.out.println("end");
    }
}
