package dev.varve.it.jmh;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Finding a random offset among half a million small batches in the page cache. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 2, time = 1)
@Measurement(iterations = 3, time = 1)
@Fork(1)
public class LookUpBenchmark {
    private static final int BATCHES = 500_000;

    @Param({"varve", "kafka", "file"})
    public String store;

    private final SplittableRandom random = new SplittableRandom(1);
    private Path directory;
    private Store log;

    @Setup
    public void fill() throws Exception {
        directory = Files.createTempDirectory("varve-jmh-");
        log = Store.open(store, directory, 8 << 20);
        ByteBuffer batch = Store.batchOf(1, 100);
        for (int index = 0; index < BATCHES; index++) {
            log.append(batch.duplicate());
        }
        log.checkpoint();
    }

    @Benchmark
    public int find() throws IOException {
        return log.find(random.nextInt(BATCHES));
    }

    @TearDown
    public void delete() throws IOException {
        log.close();
        Store.deleteTree(directory);
    }
}
