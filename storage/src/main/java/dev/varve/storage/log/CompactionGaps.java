package dev.varve.storage.log;

import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.directory.LogDirectory;
import java.util.Optional;

/**
 * Tracks where compaction may have left gaps in a log's offsets, so that they are not mistaken for corruption. It is
 * the in-memory side of {@link CleanerCheckpoint}, and only the log's thread may use it.
 */
public final class CompactionGaps {
    private final LogDirectory directory;
    private Optional<CleanerCheckpoint> checkpoint = Optional.empty();

    CompactionGaps(LogDirectory directory) {
        this.directory = directory;
    }

    void onOpened(Optional<CleanerCheckpoint> stored) {
        checkpoint = stored;
    }

    /** Whether offsets may be missing, because the log or one that it copied was compacted. */
    public boolean mayExist() {
        return checkpoint.isPresent();
    }

    /** Below this offset no record is superseded by another below it, and that is on disk. */
    public long compactedOffset() {
        return checkpoint.isPresent() ? checkpoint.get().compactedOffset() : 0;
    }

    /**
     * Raises {@link #compactedOffset}. With 0 it only records that gaps may exist, which must be on disk before the
     * cleaner makes one.
     */
    public LogJob markCompacted(long offset) {
        return store(new CleanerCheckpoint(Math.max(offset, compactedOffset()), allowedBelow()));
    }

    /** Batches that end at or below this offset may be appended after a gap. */
    public long allowedBelow() {
        return checkpoint.isPresent() ? checkpoint.get().gapsBelow() : 0;
    }

    /** Raises {@link #allowedBelow}. It may not overlap a {@link CleanerJobs}'s job. */
    public LogJob allowBelow(long offset) {
        return store(new CleanerCheckpoint(compactedOffset(), Math.max(offset, allowedBelow())));
    }

    LogJob store(CleanerCheckpoint next) {
        return new LogJob(() -> next.write(directory), () -> checkpoint = Optional.of(next));
    }
}
