package java.lang;

import java.util.Arrays;

/** The timed calls that one thread is in. Frames are used again, so only a new depth allocates. */
final class JtopShadowStack {
    /** One call. The rewritten method holds it, so a call ends its own frame whatever became of those above. */
    final class Frame {
        final int index;
        JtopTimer timer;
        long start;
        long inCallees;
        /** A bit for the timer of this frame and of each below it, which rules out most searches for recursion. */
        long timerBits;
        /** The key of the constructor that this one is in, by super(...) or this(...). */
        String delegate;

        Frame(int index) {
            this.index = index;
        }

        void end(boolean threw) {
            if (index >= depth) {
                return; // exit overflowed the stack after it had ended the call, and now fail is called
            }
            thread.busy = true;
            try {
                popThrough(this, System.nanoTime(), threw);
            } catch (VirtualMachineError outOfStackOrHeap) {
                timer.missed++;
                depth = depth < index ? depth : index;
            } finally {
                thread.busy = false;
            }
        }
    }

    private final JtopProbe.PerThread thread;
    private Frame[] frames = new Frame[4];
    private int depth;

    JtopShadowStack(JtopProbe.PerThread thread) {
        this.thread = thread;
    }

    Frame push(JtopTimer timer) {
        if (depth == frames.length || frames[depth] == null || depth > 0 && mayBeAbandoned(timer)) {
            prepare(timer);
        }
        Frame frame = frames[depth];
        if (frame.timer != timer) { // spares the collector's write barrier
            frame.timer = timer;
        }
        frame.inCallees = 0;
        frame.delegate = null;
        frame.timerBits = timer.bit | (depth == 0 ? 0 : frames[depth - 1].timerBits);
        frame.start = System.nanoTime();
        depth++;
        return frame;
    }

    /** The rare part of a push, which calls into the JDK. */
    private void prepare(JtopTimer entering) {
        thread.busy = true;
        try {
            while (depth > 0 && mayBeAbandoned(entering) && !isStillDelegating(new Throwable().getStackTrace())) {
                Frame abandoned = frames[depth - 1];
                // Nothing saw when it ended, so it is billed only the time that is certain.
                popThrough(abandoned, abandoned.start + abandoned.inCallees, true);
            }
            if (depth == frames.length) {
                frames = Arrays.copyOf(frames, 2 * depth);
            }
            if (frames[depth] == null) {
                frames[depth] = new Frame(depth);
            }
        } finally {
            thread.busy = false;
        }
    }

    /** Says whether the top frame may be a constructor that an untimed super(...) has thrown out of. */
    private boolean mayBeAbandoned(JtopTimer entering) {
        String delegate = frames[depth - 1].delegate;
        return delegate != null && delegate != entering.key; // both are interned
    }

    /** Says whether the real stack has as many calls from the top frame to its delegate as the shadow has. */
    private boolean isStillDelegating(StackTraceElement[] trace) {
        Frame top = frames[depth - 1];
        int missing = 0;
        for (int i = 0; i < depth; i++) {
            missing += frames[i].timer == top.timer && frames[i].delegate == top.delegate ? 1 : 0;
        }
        // The first frame of the application is the method being entered.
        for (int i = firstOfApplication(trace) + 1; i + 1 < trace.length; i++) {
            if (top.delegate.startsWith(nameOf(trace[i]) + "(") && top.timer.key.startsWith(nameOf(trace[i + 1]) + "(")) {
                missing--;
            }
        }
        return missing <= 0;
    }

    static String nameOf(StackTraceElement element) {
        return element.getClassName() + "." + element.getMethodName();
    }

    /** Returns how many frames of a trace are the probes' own. */
    static int firstOfApplication(StackTraceElement[] trace) {
        int first = 0;
        while (first < trace.length && trace[first].getClassName().startsWith(JtopRefusals.OWN_CLASSES)) {
            first++;
        }
        return first;
    }

    private void popThrough(Frame frame, long now, boolean threw) {
        while (depth > frame.index + 1) {
            pop(now, true); // an exception left it without a probe's notice
        }
        pop(now, threw);
        // A constructor cannot catch what its delegate throws.
        while (threw && depth > 0 && frames[depth - 1].delegate == frames[depth].timer.key) {
            pop(now, true);
        }
    }

    private void pop(long now, boolean threw) {
        Frame frame = frames[--depth];
        long elapsed = Math.max(now - frame.start, 0);
        String caller = null;
        boolean recursive = false;
        if (depth > 0) {
            Frame below = frames[depth - 1];
            below.inCallees += elapsed;
            caller = below.timer.tally == null ? null : below.timer.key;
            recursive = isOnStack(frame.timer);
        }
        JtopTally tally = frame.timer.tally;
        if (tally != null) {
            tally.bill(thread.number, elapsed, frame.inCallees, caller, recursive, threw);
        }
    }

    private boolean isOnStack(JtopTimer timer) {
        for (int i = depth - 1; i >= 0 && (frames[i].timerBits & timer.bit) != 0; i--) {
            if (frames[i].timer == timer) {
                return true;
            }
        }
        return false;
    }
}
