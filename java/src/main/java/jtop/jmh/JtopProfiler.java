package jtop.jmh;

import java.io.File;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import jtop.Jtop;
import jtop.JtopException;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.ExternalProfiler;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.profile.ProfilerException;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.TextResult;
import org.openjdk.jmh.runner.IterationType;

/**
 * Profiles the measurement iterations of each fork, prints their top methods, and leaves one snapshot for each
 * benchmark. Use it with {@code -prof jtop.jmh.JtopProfiler}; {@code :help} lists its options.
 */
public final class JtopProfiler implements InternalProfiler, ExternalProfiler {
    private static final int MAX_NAME_LENGTH = 200;

    private final Jtop jtop = Jtop.getInstance();
    private final Settings settings;
    private final Map<File, Integer> forksBegun = new HashMap<>();
    private int measured;

    /** JMH calls this in each fork, and before that in its own JVM, which is the time to refuse. */
    public JtopProfiler(String options) throws ProfilerException {
        settings = new Settings(options);
        System.setProperty("jtop.path", settings.path);
        System.setProperty("jtop.sudo", String.valueOf(settings.sudo));
        if (!settings.folder.mkdirs() && !settings.folder.isDirectory() || !settings.sudo && !settings.folder.canWrite()) {
            throw new ProfilerException("Cannot write to the folder " + settings.folder + ": choose another with dir=FOLDER");
        }
        try {
            start(false);
            jtop.stop();
        } catch (JtopException e) {
            throw new ProfilerException(e.getMessage());
        } finally {
            jtop.close(); // JMH's own JVM has no more use for it
        }
    }

    @Override
    public String getDescription() {
        return "jtop: eBPF samples of the measurement iterations";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
        if (iteration.getType() == IterationType.MEASUREMENT) {
            start(measured == 0);
        } else {
            // An agent that is there during the warm-up gets exact lines for the code that is compiled then.
            jtop.execute("status");
        }
    }

    private void start(boolean reset) {
        jtop.execute("start " + settings.event + " " + Jtop.quote(settings.interval) + (reset ? " --reset" : ""));
    }

    @Override
    @SuppressWarnings("rawtypes") // as JMH declares it
    public Collection<? extends Result> afterIteration(BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        if (iteration.getType() != IterationType.MEASUREMENT) {
            return Collections.emptyList();
        }
        jtop.stop();
        if (++measured < iteration.getCount()) {
            return Collections.emptyList();
        }
        measured = 0;
        String saved = jtop.execute((benchmark.getForks() > 1 ? "dump --append " : "dump ") + Jtop.quote(snapshotOf(benchmark).getPath()));
        return Collections.singletonList(new TextResult(jtop.execute("samples " + settings.top) + saved, "jtop"));
    }

    /** JMH calls this in its own JVM before each fork. Forks add to one file, which must not hold an earlier run. */
    @Override
    public void beforeTrial(BenchmarkParams benchmark) {
        File snapshot = snapshotOf(benchmark);
        if (benchmark.getForks() > 1 && forksBegun.merge(snapshot, 1, Integer::sum) <= benchmark.getWarmupForks() + 1) {
            snapshot.delete();
        }
    }

    @Override
    @SuppressWarnings("rawtypes") // as JMH declares it
    public Collection<? extends Result> afterTrial(BenchmarkResult result, long pid, File out, File err) {
        return Collections.emptyList();
    }

    @Override
    public Collection<String> addJVMInvokeOptions(BenchmarkParams benchmark) {
        return Collections.emptyList();
    }

    @Override
    public Collection<String> addJVMOptions(BenchmarkParams benchmark) {
        return Collections.emptyList();
    }

    @Override
    public boolean allowPrintOut() {
        return true;
    }

    @Override
    public boolean allowPrintErr() {
        return true;
    }

    /** The hash keeps apart benchmarks whose parameters differ only in what a file's name cannot hold. */
    private File snapshotOf(BenchmarkParams benchmark) {
        StringBuilder id = new StringBuilder(benchmark.getBenchmark()).append('-').append(benchmark.getMode().shortLabel());
        for (String key : benchmark.getParamsKeys()) {
            id.append('-').append(key).append('=').append(benchmark.getParam(key));
        }
        String name = id.toString().replaceAll("[^\\w.=-]", "_");
        name = name.substring(0, Math.min(name.length(), MAX_NAME_LENGTH));
        if (!name.contentEquals(id)) {
            name += "-" + Integer.toHexString(id.toString().hashCode());
        }
        return new File(settings.folder, name + ".jtop");
    }
}
