package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.ObjDoubleConsumer;
import org.apache.kafka.clients.admin.OffsetSpec;

/**
 * How far the nodes' disks overshoot {@code retention.ms} and {@code retention.bytes} when nothing else is tuned.
 * Throws if a record is deleted before {@code retention.ms}, or is missing above the log start offset.
 */
record Retention(BenchCluster cluster, ObjDoubleConsumer<String> figures) {
    private static final long RETENTION_MS = 10_000;
    private static final Duration WATCH = Duration.ofSeconds(60);
    private static final Duration BURST = Duration.ofSeconds(2);
    private static final Duration SAMPLE_INTERVAL = Duration.ofMillis(200);
    private static final int MIB = 1 << 20;
    private static final int LARGE_RECORD_BYTES = 16 << 10;
    private static final int LARGE_RECORDS = 160 * MIB / LARGE_RECORD_BYTES;
    private static final Duration SETTLE = Duration.ofSeconds(5);

    void run() throws Exception {
        byTime();
        bySize();
    }

    private void byTime() throws Exception {
        create("steady", "retention.ms", RETENTION_MS);
        create("idle", "retention.ms", RETENTION_MS);
        try (NumberedWriter steady = new NumberedWriter(cluster, "steady", 5, 100);
                NumberedWriter idle = new NumberedWriter(cluster, "idle", 5, 100)) {
            idle.awaitNextWrite();
            Thread.sleep(BURST.toMillis());
            idle.stop();
            long oldestSteadyMs = 0;
            long oldestIdleMs = 0;
            for (long end = System.nanoTime() + WATCH.toNanos(); System.nanoTime() - end < 0; ) {
                oldestSteadyMs = Math.max(oldestSteadyMs, checkAndGetOldestAgeMs(steady));
                oldestIdleMs = Math.max(oldestIdleMs, checkAndGetOldestAgeMs(idle));
                Thread.sleep(SAMPLE_INTERVAL.toMillis());
            }
            figures.accept("`retention.ms=10000`, steady writes: oldest record on any disk, s", oldestSteadyMs / 1e3);
            figures.accept("`retention.ms=10000`, idle topic: oldest record on any disk, s", oldestIdleMs / 1e3);
        }
    }

    /** Every acknowledged record that has not expired must be above the log start, and on a majority of the disks. */
    private long checkAndGetOldestAgeMs(NumberedWriter writer) throws Exception {
        int acknowledged = writer.acknowledged();
        int logStart = logStartOf(writer);
        List<BitSet> disks = new ArrayList<>();
        for (int id : BenchCluster.IDS) {
            disks.add(recordsOn(id, writer));
        }
        long nowMs = System.currentTimeMillis();
        long oldestMs = 0;
        for (int number = 0; number < acknowledged; number++) {
            long ageMs = nowMs - writer.sentAtMs(number);
            int copies = 0;
            for (BitSet disk : disks) {
                copies += disk.get(number) ? 1 : 0;
            }
            if (ageMs < RETENTION_MS && (number < logStart || copies <= disks.size() / 2)) {
                throw new IOException("%s: record %d is only %d ms old, but is on %d disks, and the log starts at %d"
                        .formatted(writer.partition, number, ageMs, copies, logStart));
            }
            oldestMs = Math.max(oldestMs, copies > 0 ? ageMs : 0);
        }
        return oldestMs;
    }

    private void bySize() throws Exception {
        create("sized", "retention.bytes", 16 * MIB);
        try (NumberedWriter writer =
                new NumberedWriter(cluster, "sized", 8 * MIB / LARGE_RECORD_BYTES, LARGE_RECORD_BYTES)) {
            long peakBytes = 0;
            while (writer.acknowledged() < LARGE_RECORDS) {
                peakBytes = Math.max(peakBytes, replicaSizes(writer).getMax());
                Thread.sleep(SAMPLE_INTERVAL.toMillis());
            }
            writer.stop();
            peakBytes = Math.max(peakBytes, replicaSizes(writer).getMax());
            Thread.sleep(SETTLE.toMillis());
            LongSummaryStatistics settled = replicaSizes(writer);
            writer.verifyFrom(logStartOf(writer));
            String row = "`retention.bytes` of 16 MiB: %s, MiB";
            figures.accept(row.formatted("largest replica under load"), (double) peakBytes / MIB);
            figures.accept(row.formatted("largest replica 5 s later"), (double) settled.getMax() / MIB);
            figures.accept(row.formatted("smallest replica 5 s later"), (double) settled.getMin() / MIB);
        }
    }

    private void create(String topic, String config, long limit) throws Exception {
        cluster.create(topic, 1, Map.of(config, Long.toString(limit)));
        cluster.awaitLeaders(topic);
    }

    private int logStartOf(NumberedWriter writer) throws Exception {
        return Math.toIntExact(cluster.admin
                .listOffsets(Map.of(writer.partition, OffsetSpec.earliest()))
                .partitionResult(writer.partition)
                .get()
                .offset());
    }

    private BitSet recordsOn(int id, NumberedWriter writer) throws IOException {
        BitSet numbers = new BitSet();
        for (Path segment : segmentsOn(id, writer)) {
            try {
                numbers.or(NumberedWriter.numbersIn(Files.readAllBytes(segment)));
            } catch (NoSuchFileException deleted) {
                // Retention renamed or removed it after the listing.
            }
        }
        return numbers;
    }

    private LongSummaryStatistics replicaSizes(NumberedWriter writer) throws IOException {
        LongSummaryStatistics sizes = new LongSummaryStatistics();
        for (int id : BenchCluster.IDS) {
            sizes.accept(segmentsOn(id, writer).stream()
                    .mapToLong(segment -> segment.toFile().length())
                    .sum());
        }
        return sizes;
    }

    /** Includes the files that wait to be unlinked, {@code *.log.deleted}. */
    private List<Path> segmentsOn(int id, NumberedWriter writer) throws IOException {
        List<Path> segments = new ArrayList<>();
        try (DirectoryStream<Path> files =
                Files.newDirectoryStream(cluster.dataOf(id).resolve(writer.partition.toString()), "*.log*")) {
            files.forEach(segments::add);
        }
        return segments;
    }
}
