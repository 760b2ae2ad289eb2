package dev.varve.replication.raft;

import org.jspecify.annotations.Nullable;

/**
 * Work that the core asks its driver to do, in order: etcd's Ready, as a list. The core has already moved on as if each
 * {@link Barrier} were complete, so no later effect may start and no input may be given until it is.
 */
public sealed interface Effect {
    sealed interface Barrier extends Effect {}

    record Store(DurableState state) implements Barrier {}

    /** Makes all of the log durable. */
    record SyncNow() implements Barrier {}

    record TruncateLog(LogTruncation truncation) implements Barrier {}

    record Send(ReplicaId to, Message message) implements Effect {}

    /** Sends a {@link Message.InstallSnapshot}. The driver adds the producer state, which only the log knows. */
    record SendSnapshot(ReplicaId to, int term, LogStart logStart, EpochHistory epochHistory) implements Effect {}

    /** Appends those of the batches that begin at or after an offset. */
    record Write(Payload records, @Nullable SourceSegmentAge sourceAge, long fromOffset) implements Effect {}

    /** Starts making all of the log durable, and reports to {@link Raft#onSynced}. */
    record SyncSoon() implements Effect {}

    /** Reads for a follower, and reports to {@link Raft#onRead} or {@link Raft#onReadPutOff}. */
    record Read(ReplicaId follower, int term, OffsetAndEpoch from, long limitOffset) implements Effect {}

    /**
     * Tells the driver what an input has changed. Notifications follow all other effects, in the order below. So every
     * barrier is complete by then, and whatever {@link Raft} shows may be shown to clients.
     */
    sealed interface Notification extends Effect {}

    /** Records were appended to the log, by a producer or from the leader. */
    record Appended(long endOffset) implements Notification {}

    /**
     * The commit offset (Kafka's high watermark) has risen, or the offset that satisfies {@code acks=all} has moved.
     *
     * @param acknowledgedOffset see {@link Raft#acknowledgedOffset}; -1 unless this replica leads the term
     */
    record Commit(int term, long commitOffset, long acknowledgedOffset) implements Notification {}

    /** The term, role, in-sync replicas, log start or another part of the {@link SoftState} has changed. */
    record StateChanged() implements Notification {}
}
