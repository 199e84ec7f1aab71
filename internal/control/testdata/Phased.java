package example;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/** A benchmark that runs other code in the warm-up, and in each measurement iteration. */
@State(Scope.Thread)
public class Phased {
    @Param({"a/b", "a:b"})
    public String label;

    private int measurements;
    private volatile long sink;

    @Setup(Level.Iteration)
    public void count(IterationParams iteration) {
        if (iteration.getType() == IterationType.MEASUREMENT) {
            measurements++;
        }
    }

    @Benchmark
    public void work() {
        if (measurements == 0) {
            warmUpOnly();
        } else if (measurements == 1) {
            firstMeasured();
        } else {
            laterMeasured();
        }
    }

    private void warmUpOnly() {
        for (int i = 0; i < 10_000; i++) {
            sink += i;
        }
    }

    private void firstMeasured() {
        for (int i = 0; i < 10_000; i++) {
            sink ^= i;
        }
    }

    private void laterMeasured() {
        for (int i = 0; i < 10_000; i++) {
            sink -= i;
        }
    }
}
