package dev.varve.storage.standalone;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchBuilder;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.IoAction;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.Split;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.RetentionHistory;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.Arrival;
import dev.varve.storage.segment.EpochLookup;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.Removal;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.TimedOffset;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A log in one directory, in Kafka's format. It has no thread of its own, and is for one thread at a time. After a
 * failed write it refuses all use, and opening it again recovers it.
 */
public final class RecordLog implements Closeable {
    private static final int MAX_OPEN_FILES = 64;
    private static final int READ_BYTES = 64 << 10;
    private static final long CHECKPOINT_BYTES = 32 << 20;

    /** The key and the value are read-only. */
    public record Entry(
            long offset,
            long timestamp,
            @Nullable ByteBuffer key,
            @Nullable ByteBuffer value) {}

    private final LogDirectory directory;
    private final Closeable lock;
    private final Limits limits;
    private final LongSupplier clock;
    private final Log log;
    private RetentionHistory history;
    private boolean usable = true;

    private RecordLog(LogDirectory directory, Closeable lock, Limits limits, LongSupplier clock) throws IOException {
        this.directory = directory;
        this.lock = lock;
        this.limits = limits;
        this.clock = clock;
        List<String> names = directory.exists() ? directory.disk().list(directory.path()) : List.of();
        if (!names.isEmpty()
                && (SegmentFile.LOG.baseOffsetsAmong(names).isEmpty()
                        || directory.readTopicId().isPresent())) {
            throw new IOException(directory.path() + " is neither empty nor a RecordLog's");
        }
        history = RetentionHistory.read(directory.disk(), directory.path())
                .orElseThrow(() -> new DamageException(
                        directory.path().resolve(RetentionHistory.FILE_NAME), "it does not match its checksum"));

        log = names.isEmpty()
                ? Log.create(directory, limits.config)
                : Log.open(
                        directory,
                        limits.config,
                        new RecoveryHints(
                                history.logStart(),
                                RecoveryHints.UNKNOWN,
                                EpochLookup.UNKNOWN,
                                RecoveryHints.Tail.MAY_BE_TORN),
                        clock.getAsLong());
    }

    /**
     * Opens a log, or makes one in an empty or missing directory. A tail that a crash tore is cut, and any other damage
     * is refused. A file beside the directory, with {@code .lock} after its name, keeps a second writer out.
     *
     * @param clock milliseconds since 1970, such as {@code System::currentTimeMillis}
     */
    public static RecordLog open(Path directory, Limits limits, LongSupplier clock) throws IOException {
        Path path = directory.toAbsolutePath().normalize();
        Closeable lock = LocalDisk.lock(path.resolveSibling(path.getFileName() + ".lock"));
        try {
            return new RecordLog(
                    new LogDirectory(new FileCache(new LocalDisk(), MAX_OPEN_FILES), path), lock, limits, clock);
        } catch (IOException | RuntimeException e) {
            lock.close();
            throw e;
        }
    }

    /** The oldest offset that can be read. */
    public long startOffset() {
        return Math.max(history.logStart(), log.firstOffset());
    }

    /** The offset that the next record will get. */
    public long endOffset() {
        return log.endOffset();
    }

    /** Returns the record's offset. It survives a power cut once {@link #sync} has returned. */
    public long append(byte @Nullable [] key, byte @Nullable [] value) throws IOException {
        long nowMs = clock.getAsLong();
        long offset = log.endOffset();
        Batch batch = BatchBuilder.ofOneRecord(nowMs, key, value);
        batch.place(offset, 0);
        write(() -> log.append(batch, Arrival.at(nowMs), nowMs));
        return offset;
    }

    public void sync() throws IOException {
        write(() -> (log.rolledSinceCheckpoint() || log.bytesSinceCheckpoint() >= CHECKPOINT_BYTES
                        ? log.checkpoint()
                        : log.sync())
                .runHere());
    }

    /** Up to so many records from an offset on, with their checksums verified. There are none at the end. */
    public List<Entry> read(long fromOffset, int maxRecords) throws IOException {
        requireUsable();
        if (fromOffset < startOffset() || fromOffset > endOffset()) {
            throw new IllegalArgumentException(
                    "the log starts at offset %d and ends at %d, so it cannot be read from %d"
                            .formatted(startOffset(), endOffset(), fromOffset));
        }
        List<Entry> entries = new ArrayList<>();
        for (long next = fromOffset; next < endOffset() && entries.size() < maxRecords; ) {
            FileSlice slice = log.read(next, endOffset(), READ_BYTES).run();
            try {
                for (Batch batch : Batch.split(slice.copy().asReadOnlyBuffer())) {
                    for (Records records = new Records(batch); entries.size() < maxRecords && records.next(); ) {
                        entries.add(new Entry(records.offset(), records.timestamp(), records.key(), records.value()));
                    }
                }
            } catch (InvalidBatchException e) {
                throw new DamageException(slice.file().path(), slice.position(), String.valueOf(e.getMessage()));
            }
            next = slice.endOffset();
        }
        return entries;
    }

    /** The offset of the first record appended at this time or later. */
    public OptionalLong offsetAt(long timestamp) throws IOException {
        requireUsable();
        return log.searchByTime(startOffset(), endOffset()).firstAtOrAfter(timestamp).stream()
                .mapToLong(TimedOffset::offset)
                .findFirst();
    }

    /** Rolls and deletes what is due. Returns when to call it again if nothing is appended, or {@link Long#MAX_VALUE}. */
    public long applyRetention() throws IOException {
        long nowMs = clock.getAsLong();
        write(() -> {
            log.rollIfDue(nowMs);
            RetentionDecision decision = evaluate(nowMs);
            RetentionHistory next = history.with(limits.asSettings());
            long below = Math.max(decision.deleteBelow(), cutOffset(decision));
            if (below > history.logStart()) {
                DeletionReason cause = below > decision.deleteBelow() ? DeletionReason.SIZE : decision.cause();
                RetentionPolicy policy = limits.config.retention();
                next = next.afterMove(below, cause, policy.limitBehind(cause), log.segments(), policy, nowMs);
            }
            if (!next.equals(history)) {
                // Recovery must find the log start on disk, or it would take the missing segments for damage.
                log.checkpoint().runHere();
                next.write(directory.disk(), directory.path());
                directory.disk().syncDirectory(directory.path());
                history = next;
            }
            Removal removal = log.removeBelow(history.logStart());
            removal.rename();
            removal.unlink();
        });
        if (history.logStart() > log.firstOffset() && Split.isSealed(log)) {
            Split split =
                    new Split(log, history.logStart(), limits.config.retention().rollBytes());
            split.copy();
            write(() -> split.install().runHere());
        }
        return Math.min(log.rollIfDue(nowMs), evaluate(nowMs).deadlineMs());
    }

    /** Where the size limit falls inside a segment from before it was set, or 0. */
    private long cutOffset(RetentionDecision decision) throws IOException {
        return decision.cut().isEmpty()
                ? 0
                : Split.offsetOf(decision.cut().get(), log).run();
    }

    private RetentionDecision evaluate(long nowMs) {
        return RetentionDecision.of(
                log.segments(), history.logStart(), log.endOffset(), limits.config.retention(), nowMs);
    }

    /** After a failed fsync the page cache cannot be trusted, so nothing is tried again. */
    private void write(IoAction work) throws IOException {
        requireUsable();
        try {
            work.run();
        } catch (IOException e) {
            usable = false;

            throw e;
        }
    }

    private void requireUsable() throws IOException {
        if (!usable) {
            throw new IOException(directory.path() + " is closed, or a write to it has failed");
        }
    }

    /** Syncs, unless a write has failed. */
    @Override
    public void close() throws IOException {
        try (lock;
                log) {
            if (usable) {
                write(() -> log.checkpoint().runHere());
            }
        } finally {
            usable = false;
        }
    }
}
