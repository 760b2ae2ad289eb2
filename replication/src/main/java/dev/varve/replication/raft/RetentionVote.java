package dev.varve.replication.raft;

import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;

/**
 * How far one replica would delete and compact, by its own clock, segments and settings. See {@link LogStartQuorum}.
 *
 * @param deleteBelow what its retention check decided: a committed batch boundary, or 0
 * @param limit the value of the setting that is the cause
 * @param configVersion the version of the settings that it applied
 * @param compactedOffset the offset below which it has durably compacted
 * @param compactableBelow the offset below which its settings and its clock allow compaction
 */
public record RetentionVote(
        long deleteBelow,
        DeletionReason cause,
        long limit,
        long configVersion,
        long compactedOffset,
        long compactableBelow) {
    public static final RetentionVote NONE =
            new RetentionVote(0, DeletionReason.UNKNOWN, RetentionPolicy.NO_LIMIT, 0, 0, 0);

    boolean isEmpty() {
        return deleteBelow == 0 && compactedOffset == 0 && compactableBelow == 0;
    }
}
