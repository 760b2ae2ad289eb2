package dev.varve.it.jmh;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** Appending one batch to the page cache. Each iteration begins a new log, which keeps the files small. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 8, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 8, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(1)
public class AppendBenchmark {
    @Param({"varve", "kafka", "file"})
    public String store;

    /** The records in a batch, of 100 bytes each. */
    @Param({"1", "1000"})
    public int records;

    private Path directory;
    private Store log;
    private ByteBuffer batch;

    @Setup(Level.Iteration)
    public void open() throws IOException {
        directory = Files.createTempDirectory("varve-jmh-");
        log = Store.open(store, directory, Integer.MAX_VALUE);
        batch = Store.batchOf(records, 100);
        if (!store.equals("kafka")) {
            batch = ByteBuffer.allocateDirect(batch.remaining())
                    .put(batch)
                    .flip(); // Kafka reads requests into the heap.
        }
    }

    @Benchmark
    public void append() throws Exception {
        log.append(batch.duplicate());
    }

    @TearDown(Level.Iteration)
    public void delete() throws IOException {
        log.close();
        Store.deleteTree(directory);
    }
}
