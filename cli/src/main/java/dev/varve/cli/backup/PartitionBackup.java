package dev.varve.cli.backup;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.TopicSettings;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.mirror.source.SourceReader;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.copy.CopyCursor;
import dev.varve.storage.copy.SourceDivergedException;
import dev.varve.storage.copy.SourceRead;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.producer.ProducerStateTable;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.segment.EpochLookup;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Adds one partition's new batches to its directory in a backup, which is a log like a replica's.
 *
 * @param isListed whether an earlier run has finished it, so that its files must be there
 */
record PartitionBackup(LogDirectory directory, SourcePartition source, TopicSettings settings, boolean isListed) {

    private static final int SEGMENT_BYTES = 256 << 20;

    /**
     * What a run has done.
     *
     * @param missed the offsets that the cluster deleted before any run had copied them
     */
    record Result(long firstOffset, long endOffset, long addedBytes, long missed, boolean hasOpenTransaction) {}

    /** Goes on to {@code endOffset}, or further if an interrupted run has. All is synced when it returns. */
    Result run(SourceReader reader, long endOffset, LongConsumer progress) throws IOException {
        // Segments are cut for the limits as a replica's would be, so that a restore can give their records the right
        // age.
        // Nothing merges them here, so the other timers would cut years of a compacted topic into countless files.
        LogConfig config = new LogConfig(
                SEGMENT_BYTES,
                LogConfig.DEFAULTS.segmentIndexBytes(),
                LogConfig.DEFAULTS.indexIntervalBytes(),
                1,
                settings.retention().withoutSegmentMs().with(null));
        try (Log log = directory.holdsRecords() || isListed ? open(config) : create(config, reader)) {
            CopyCursor cursor = new CopyCursor(log.endOffset(), lastHeaderOf(log));
            long addedBytes = 0;
            long missed = 0;
            for (int idle = 0; cursor.position() < endOffset; ) {
                long before = cursor.position();
                SourceRead read = below(endOffset, reader.read(source, cursor.nextRead()));
                if (isListed || log.endOffset() > log.firstOffset()) {
                    missed += Math.max(0, read.logStart() - Math.max(before, cursor.nextRead()));
                }
                for (CopyChunk chunk : cursor.advance(read, config.retention(), System.currentTimeMillis())) {
                    addedBytes += chunk.batches().remaining();
                    for (Batch batch : chunk.split()) {
                        log.append(batch, chunk.arrival(), System.currentTimeMillis());
                    }
                }
                progress.accept(Math.max(0, cursor.position() - Math.max(before, read.logStart())));
                idle = cursor.position() > before ? 0 : awaitRecords(idle + 1);
            }
            log.checkpoint().runHere();
            // For the offline tools.
            RetentionHistory.NONE.with(settings.forTools()).write(directory.disk(), directory.path());
            return new Result(
                    log.firstOffset(),
                    log.endOffset(),
                    addedBytes,
                    missed,
                    !log.transactions().open().isEmpty());
        } catch (SourceDivergedException e) {
            throw new IOException(
                    "%s cannot be added to: %s; back up into a new directory".formatted(source, e.getMessage()), e);
        }
    }

    /** A new leader's high watermark may be behind for a moment. */
    private int awaitRecords(int attempts) throws IOException {
        if (attempts > 100) {
            throw new IOException(source + " no longer has the records that it had when the backup began");
        }
        LockSupport.parkNanos(MILLISECONDS.toNanos(attempts == 1 ? 0 : 200));
        return attempts;
    }

    private static SourceRead below(long endOffset, SourceRead read) {
        List<Batch> batches = read.batches().stream()
                .filter(batch -> batch.baseOffset() < endOffset)
                .toList();
        // With none below the end, compaction or retention has taken them all meanwhile.
        return new SourceRead(
                batches.isEmpty() ? read.batches().stream().limit(1).toList() : batches,
                read.logStart(),
                read.endOffset(),
                read.arrival());
    }

    private Log open(LogConfig config) throws IOException {
        long first = SegmentFile.LOG.baseOffsetsAmong(directory.disk().list(directory.path())).stream()
                .min(Long::compare)
                .orElse(0L);
        Log log = Log.open(
                directory,
                config,
                new RecoveryHints(first, first, EpochLookup.UNKNOWN, RecoveryHints.Tail.MAY_BE_TORN),
                System.currentTimeMillis());
        if (!log.corruption().damage().isEmpty()) {
            log.close();
            throw new DamageException(directory.path(), "see 'varve verify', and back up into a new directory");
        }
        return log;
    }

    private Log create(LogConfig config, SourceReader reader) throws IOException {
        SourceRead first = reader.read(source, 0);
        long start = Math.min(
                first.logStart(),
                first.batches().stream()
                        .mapToLong(Batch::baseOffset)
                        .findFirst()
                        .orElse(Long.MAX_VALUE));
        Log log = Log.createAt(directory, config, start, new ProducerStateTable().encodeBelow(0));
        directory.writeTopicId(source.topicId());
        return log;
    }

    private static @Nullable Batch lastHeaderOf(Log log) throws IOException {
        return log.endOffset() == log.firstOffset()
                ? null
                : Batch.first(log.read(log.endOffset() - 1, log.endOffset(), 1)
                                .run()
                                .copy())
                        .copyOfHeader();
    }
}
