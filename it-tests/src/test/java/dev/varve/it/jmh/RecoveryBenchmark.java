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

/** Opening a log after a crash, from the page cache. */
@State(Scope.Thread)
@BenchmarkMode(Mode.SingleShotTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 5)
@Measurement(iterations = 7)
@Fork(1)
public class RecoveryBenchmark {
    private static final int BATCHES_IN_A_MIB = 256;

    @Param({"varve", "kafka", "file"})
    public String store;

    /** The MiB before the checkpoint, after it, and in a segment. */
    @Param({"50,1,1024", "500,1,1024", "50,10,1024", "50,1,1", "500,1,1"})
    public String mebibytes;

    private Path directory;
    private Store log;
    private long endOffset;

    @Setup
    public void fill() throws Exception {
        String[] sizes = mebibytes.split(",", -1);
        directory = Files.createTempDirectory("varve-jmh-");
        log = Store.open(store, directory, Integer.parseInt(sizes[2]) << 20);
        append(Integer.parseInt(sizes[0]));
        log.checkpoint();
        append(Integer.parseInt(sizes[1]));
    }

    private void append(int mib) throws Exception {
        ByteBuffer batch = Store.batchOf(1, 4000);
        for (long until = endOffset + (long) mib * BATCHES_IN_A_MIB; endOffset < until; endOffset++) {
            log.append(batch.duplicate());
        }
    }

    @Setup(Level.Iteration)
    public void crash() throws IOException {
        log.close();
    }

    @Benchmark
    public void recover() throws IOException {
        if (log.recover() != endOffset) {
            throw new IllegalStateException("recovery has lost records");
        }
    }

    @TearDown
    public void delete() throws IOException {
        log.close();
        Store.deleteTree(directory);
    }
}
