package dev.varve.replication.raft;

/**
 * How far one replica would delete and compact, by its own clock, segments and settings. See {@link LogStartQuorum}.
 *
 * @param start where its retention check would put the log start, at a committed offset; or {@link LogStart#ZERO}
 * @param configVersion the version of the settings that it applied
 * @param compactedOffset the offset below which it has durably compacted
 * @param compactableBelow the offset below which its settings and its clock allow compaction
 * @param wantedBelow the committed batch boundary below which its disk budget wants records gone, or 0
 * @param permittedBelow the same for the records that are older than {@code retention.min.ms}
 */
public record RetentionVote(
        LogStart start,
        long configVersion,
        long compactedOffset,
        long compactableBelow,
        long wantedBelow,
        long permittedBelow) {
    public static final RetentionVote NONE = new RetentionVote(LogStart.ZERO, 0, 0, 0, 0, 0);

    long deleteBelow() {
        return start.offset();
    }

    boolean isEmpty() {
        return deleteBelow() == 0
                && compactedOffset == 0
                && compactableBelow == 0
                && wantedBelow == 0
                && permittedBelow == 0;
    }
}
