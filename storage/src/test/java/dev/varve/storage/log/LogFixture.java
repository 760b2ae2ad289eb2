package dev.varve.storage.log;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.EpochLookup;
import dev.varve.storage.segment.Hole;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.Generators;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.BeforeEach;

/** A log on a simulated disk, and the operations that tests run on it. */
abstract class LogFixture {
    static final Path PATH = SimulatedDisk.ROOT.resolve("orders-0");
    static final LogConfig SMALL = new LogConfig(4096, 1024, 200, 60_000, RetentionPolicy.KEEP_ALL);

    SimulatedDisk disk;
    LogConfig config = SMALL;
    Log log;
    long logStart;
    long nowMs;
    private int maxOpenFiles;

    @BeforeEach
    void createLog() throws IOException {
        createLog(1);
    }

    void createLog(long seed) throws IOException {
        disk = new SimulatedDisk(new SplittableRandom(seed));
        disk.clock = () -> nowMs;
        logStart = 0;
        maxOpenFiles = seed % 2 == 1 ? 6 : 1000; // A full cache syncs files, which could hide a missing sync.
        log = Log.create(directory(), config);
    }

    @Provide
    Arbitrary<Long> seeds() {
        return Generators.seeds();
    }

    LogDirectory directory() {
        return new LogDirectory(new FileCache(disk, maxOpenFiles), PATH);
    }

    RecoveryHints hints() {
        return new RecoveryHints(logStart, 0, EpochLookup.UNKNOWN, RecoveryHints.Tail.MAY_BE_TORN);
    }

    void reopen() throws IOException {
        disk.killProcess();
        log = Log.open(directory(), config, hints(), nowMs);
    }

    void removeBelow(long offset) throws IOException {
        logStart = Math.max(logStart, offset);
        Removal removal = log.removeBelow(offset);
        removal.rename();
        removal.unlink();
    }

    AppendInfo produce(ByteBuffer batch) throws IOException, InvalidBatchException {
        return log.appendProduced(Batch.first(batch), 0, nowMs);
    }

    /** Batches of one record, whose timestamp is ten times its offset. */
    void fill(int batches) throws IOException, InvalidBatchException {
        for (int i = 0; i < batches; i++) {
            produce(Batches.at(
                    10 * log.endOffset(),
                    "value-%04d-".formatted(log.endOffset() % 10_000).repeat(4)));
        }
    }

    NavigableMap<Long, String> values() throws IOException {
        return Batches.values(Batches.readAll(log));
    }

    Path file(SegmentFile kind, int segment) {
        return kind.in(PATH, log.segments().get(segment).baseOffset());
    }

    void flipBit(Path path, long position) throws IOException {
        byte original = disk.readAll(path).get((int) position);
        try (DiskFile file = disk.open(path)) {
            file.write(ByteBuffer.wrap(new byte[] {(byte) (original ^ 0x10)}), position);
        }
    }

    void cut(Path path, long bytes) throws IOException {
        try (DiskFile file = disk.open(path)) {
            file.truncate(file.size() - bytes);
        }
    }

    /** Opens the log, with power cuts and further crashes during its recovery, until one attempt completes. */
    void recoverThroughCrashes(RandomGenerator random) throws IOException {
        while (true) {
            if (random.nextInt(3) > 0) {
                disk.cutPower();
            }
            disk.crashAfter(random.nextBoolean() ? random.nextInt(10) : Long.MAX_VALUE);
            try {
                log = Log.open(directory(), config, hints(), nowMs);
                disk.crashAfter(Long.MAX_VALUE);
                return;
            } catch (SimulatedDisk.Crash expected) {
                disk.killProcess();
            }
        }
    }

    /** By base offset. */
    NavigableMap<Long, ByteBuffer> batches() throws IOException, InvalidBatchException {
        NavigableMap<Long, ByteBuffer> batches = new TreeMap<>();
        Batch.split(Batches.readAll(log)).forEach(batch -> batches.put(batch.baseOffset(), batch.bytes()));
        return batches;
    }

    void examineAll() throws IOException {
        for (SegmentMetadata segment : log.segments()) {
            log.corruption().examine(segment.baseOffset(), corruption -> {}).runHere();
        }
    }

    /** Fills every hole from another replica's batches. What that lacks becomes a gap. */
    void repairFrom(Map<Long, ByteBuffer> copy) throws IOException {
        while (!log.corruption().isUndamaged()) {
            SegmentRebuild rebuild =
                    log.corruption().rebuild(log.corruption().damage().firstKey());
            while (rebuild.wanted().isPresent()) {
                Hole hole = rebuild.wanted().orElseThrow();
                ByteBuffer fromPeer = copy.get(hole.fromOffset());
                rebuild.fill(
                                fromPeer == null ? ByteBuffer.allocate(0) : fromPeer,
                                fromPeer == null ? hole.toOffset() : hole.fromOffset() + 1,
                                0,
                                0)
                        .runHere();
            }
            rebuild.complete().runHere();
            rebuild.install(0);
        }
    }

    void use(RetentionPolicy policy) {
        config = new LogConfig(
                config.segmentBytes(),
                config.segmentIndexBytes(),
                config.indexIntervalBytes(),
                config.producerExpiryMs(),
                policy);
        log.configure(config);
    }
}
