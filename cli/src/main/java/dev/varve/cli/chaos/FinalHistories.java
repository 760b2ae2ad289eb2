package dev.varve.cli.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.varve.replication.Failures;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What a {@link ChaosWorkload} did and saw, what the replicas hold afterwards, and the guarantees that this breaks. */
public record FinalHistories(List<PartitionHistory> histories, List<Violation> violations) {
    private static final long SETTLE_MS = 60_000;

    /** The slack that retention is allowed past its limit, and a second for polling. */
    private static final long RETENTION_SLACK_MS = 3000;

    /**
     * Stops the writes, waits for the replicas to converge, and checks the histories. Expired records get no more time
     * than retention promises.
     *
     * @param directories the log directory of each running node, by node id
     */
    public static FinalHistories of(ChaosWorkload workload, Map<Integer, Path> directories)
            throws InterruptedException {
        workload.stopProducing();
        long deadlineMs = workload.nowMs() + SETTLE_MS;
        while (!workload.isSettled() && workload.nowMs() < deadlineMs) {
            Thread.sleep(100);
        }
        long settledMs = workload.nowMs();
        List<PartitionHistory> histories = new ArrayList<>();
        for (ChaosWorkload.TrackedPartition tracked : workload.trackedPartitions) {
            long limitMs = tracked.guarantee instanceof PartitionHistory.Guarantee.KeepForTime retention
                    ? settledMs + retention.retentionMs() + RETENTION_SLACK_MS
                    : deadlineMs;
            PartitionHistory history = ChaosWorkload.historyOf(tracked, Map.of());
            for (boolean last = false; !last; Thread.sleep(last ? 0 : 200)) {
                last = workload.nowMs() > limitMs;
                try {
                    history = ChaosWorkload.historyOf(tracked, readReplicas(directories, tracked));
                    last |= HistoryChecker.check(history).isEmpty();
                } catch (IOException e) {
                    if (last) {
                        workload.failures.add(Failures.describe(e));
                    }
                }
            }
            histories.add(history);
        }
        List<Violation> violations = new ArrayList<>();
        histories.forEach(history -> violations.addAll(HistoryChecker.check(history)));
        workload.failures.forEach(failure -> violations.add(new Violation(Violation.Kind.STUCK, "a client", failure)));
        return new FinalHistories(histories, violations);
    }

    public long acknowledged() {
        return acknowledgedWrites().size();
    }

    /** The longest that a write waited for its acknowledgement. */
    public long longestWaitMs() {
        return acknowledgedWrites().stream()
                .mapToLong(write -> write.answeredAtMs() - write.sentAtMs())
                .max()
                .orElse(0);
    }

    private List<PartitionHistory.Write> acknowledgedWrites() {
        return histories.stream()
                .flatMap(history -> history.writes().stream())
                .filter(write -> write.offset() != PartitionHistory.Write.UNACKNOWLEDGED)
                .toList();
    }

    /**
     * Reads each replica's records from its segment files. Throws if they are damaged, or change while they are read.
     */
    static Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> readReplicas(
            Map<Integer, Path> directories, ChaosWorkload.TrackedPartition tracked) throws IOException {
        Disk disk = LocalDisk.forReading();
        Map<Integer, NavigableMap<Long, PartitionHistory.Entry>> replicas = new TreeMap<>();
        for (Map.Entry<Integer, Path> node : directories.entrySet()) {
            Path directory = node.getValue().resolve(tracked.partition.toString());
            for (String name : disk.exists(directory) ? disk.list(directory) : List.<String>of()) {
                if (name.endsWith(SegmentFile.LOG.suffix())
                        || name.endsWith(SegmentFile.LOG.suffix() + Removal.SUFFIX)) {
                    readSegment(
                            disk,
                            directory.resolve(name),
                            replicas.computeIfAbsent(node.getKey(), id -> new TreeMap<>()));
                }
            }
        }
        return replicas;
    }

    private static void readSegment(Disk disk, Path file, Map<Long, PartitionHistory.Entry> entries)
            throws IOException {
        try {
            for (Batch batch : Batch.split(disk.readAll(file))) {
                for (Records records = new Records(batch); records.next(); ) {
                    entries.put(
                            records.offset(),
                            new PartitionHistory.Entry(requireNonNull(text(records.key())), text(records.value())));
                }
            }
        } catch (InvalidBatchException e) {
            throw new DamageException(file, String.valueOf(e.getMessage()));
        }
    }

    private static @Nullable String text(@Nullable ByteBuffer bytes) {
        return bytes == null ? null : UTF_8.decode(bytes).toString();
    }
}
