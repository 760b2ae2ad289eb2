package dev.varve.replication.replica;

import dev.varve.replication.raft.RaftConfig;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.Map;

/**
 * A replica's settings, resolved.
 *
 * @param flushMessages {@code flush.messages}; 1 makes the topic durable, and more makes it buffered
 * @param flushMs {@code flush.ms}
 * @param commitNoticeMs see {@link RaftConfig}
 * @param version rises whenever the metadata changes these settings for any replica of the partition
 * @param retentionSettings the retention settings that the offline tools cannot assume, to be written beside the log
 */
public record ReplicaConfig(
        LogConfig log,
        BatchValidator rules,
        long flushMessages,
        long flushMs,
        int minInSync,
        long maxLagMs,
        long commitNoticeMs,
        long version,
        Map<String, String> retentionSettings,
        WriteMode mode) {
    /** A follower that has no readers need not hear of a commit at once. */
    public static final long RELAXED_COMMIT_NOTICE_MS = 100;

    /** The metadata partition is always durable, and every node waits for its commits. */
    public static final ReplicaConfig METADATA = new ReplicaConfig(
            // Small segments, so that what a snapshot makes obsolete soon leaves the disk.
            new LogConfig(1 << 20, 1 << 20, 4096, 1, RetentionPolicy.KEEP_ALL),
            new BatchValidator(64 << 20, Integer.MAX_VALUE, false, Long.MAX_VALUE, Long.MAX_VALUE, false, null),
            1,
            Long.MAX_VALUE,
            1,
            30_000,
            0,
            0,
            Map.of());

    /** Of a partition that clients write to. */
    public ReplicaConfig(
            LogConfig log,
            BatchValidator rules,
            long flushMessages,
            long flushMs,
            int minInSync,
            long maxLagMs,
            long commitNoticeMs,
            long version,
            Map<String, String> retentionSettings) {
        this(
                log,
                rules,
                flushMessages,
                flushMs,
                minInSync,
                maxLagMs,
                commitNoticeMs,
                version,
                retentionSettings,
                WriteMode.CLIENTS);
    }

    /** For a partition that is, or began as, a copy. See {@link LogConfig#copiedBelow}. */
    public ReplicaConfig asCopy(WriteMode newMode, long copiedBelow) {
        return new ReplicaConfig(
                log.withCopiedBelow(copiedBelow),
                rules,
                flushMessages,
                flushMs,
                minInSync,
                maxLagMs,
                commitNoticeMs,
                version,
                retentionSettings,
                newMode);
    }

    public RaftConfig raft() {
        return new RaftConfig(flushMessages <= 1, minInSync, maxLagMs, commitNoticeMs);
    }
}
