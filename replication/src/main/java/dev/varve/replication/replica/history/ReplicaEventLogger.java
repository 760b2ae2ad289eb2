package dev.varve.replication.replica.history;

import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.replication.Failures;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.raft.RaftEvent;
import dev.varve.replication.raft.ReplicaDivergedException;
import dev.varve.replication.replica.LostReplicaException;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.state.HistoryLog;
import dev.varve.storage.log.Log;
import dev.varve.storage.segment.SegmentCorruption;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds what happens to a replica to its history. It also counts, and logs a line for, each roll, deletion, election, truncation and repair. */
public final class ReplicaEventLogger {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaEventLogger.class);
    private static final int MAX_NOTES = 3;

    private final String partition;
    private final TopicCounters counters;
    private long activeBase;

    private final PartitionRef ref;
    private final HistoryLog history;
    private final EarlyAnswers earlyAnswers = new EarlyAnswers();
    private int answeredEarlyInTerm = -1;
    private boolean inDoubt;

    /** For the events that the core does not report. A repair reads it on another thread. */
    private volatile int term;

    public ReplicaEventLogger(ReplicaSpec spec, TopicCounters counters, ReplicaFiles files) {
        this.partition = spec.name();
        this.ref = Protos.toProto(spec.partition());
        this.history = files.data().history();
        this.counters = counters;
        this.activeBase = files.log().activeBase();
        this.term = files.state().term();
        // The first replicas of thousands of new partitions have nothing to tell.
        if (!files.isNew() || !spec.firstVoters().contains(spec.self())) {
            add(event().setOpened(HistoryEvent.Opened.newBuilder()
                    .setIsNew(files.isNew())
                    .setEndOffset(files.log().endOffset())
                    .addAllNotes(files.log().recoveryNotes().stream()
                            .limit(MAX_NOTES)
                            .toList())));
        }
    }

    private HistoryEvent.Builder event() {
        return HistoryEvent.newBuilder().setTerm(term);
    }

    private void add(HistoryEvent.Builder event) {
        history.add(event.setPartition(ref));
    }

    public void onRaftEvent(RaftEvent event) {
        HistoryEvent.Builder proto = RaftEventCodec.toProto(event);
        if (event instanceof RaftEvent.Campaign) {
            counters.add(TopicCounters.Kind.ELECTIONS_BEGUN, 1);
        } else if (event instanceof RaftEvent.Truncated cut) {
            long answered = earlyAnswers.truncateTo(cut.from().offset());
            proto.getTruncatedBuilder().setAnsweredRecords(answered);
            counters.add(TopicCounters.Kind.TRUNCATIONS, 1);
            counters.add(
                    TopicCounters.Kind.TRUNCATED_RECORDS,
                    cut.to().offset() - cut.from().offset());
            counters.add(TopicCounters.Kind.TRUNCATED_ACKNOWLEDGED_RECORDS, answered);
            LOG.info(
                    "{}: discards offsets {} to {} to follow node {}{}",
                    partition,
                    cut.from().offset(),
                    cut.to().offset() - 1,
                    cut.leader().nodeId(),
                    answered == 0 ? "" : "; it had acknowledged %d of them with acks=1 or 0".formatted(answered));
        } else if (event instanceof RaftEvent.Restarted restarted) {
            earlyAnswers.truncateTo(0);
            LOG.info(
                    "{}: discards its log, and goes on at the leader's log start, offset {}",
                    partition,
                    restarted.logStart());
        }
        add(proto);
    }

    /** The leader has answered a write that no majority has yet. Only the first of a term goes into the history, where it outlives a crash. */
    public void onEarlyAnswer(long fromOffset, long toOffset, Raft raft) {
        earlyAnswers.add(fromOffset, toOffset, raft.commitOffset());
        if (answeredEarlyInTerm != raft.term()) {
            answeredEarlyInTerm = raft.term();
            add(HistoryEvent.newBuilder().setTerm(raft.term()).setAnsweredEarly(true));
        }
    }

    public void onDamage(SegmentCorruption corruption) {
        HistoryEvent.Damaged.Builder damaged = HistoryEvent.Damaged.newBuilder().setProblem(corruption.problem());
        if (!corruption.holes().isEmpty()) {
            damaged.setFromOffset(corruption.holes().get(0).fromOffset())
                    .setToOffset(corruption
                            .holes()
                            .get(corruption.holes().size() - 1)
                            .toOffset());
        }
        add(event().setDamaged(damaged));
    }

    public void onCompacted(long fromOffset, long toOffset, long bytesBefore, long bytesAfter) {
        add(event().setCompacted(HistoryEvent.Compacted.newBuilder()
                .setFromOffset(fromOffset)
                .setToOffset(toOffset)
                .setBytesBefore(bytesBefore)
                .setBytesAfter(bytesAfter)));
    }

    /** {@code failure} is null for a clean stop. */
    public void onStopped(@Nullable Throwable failure) {
        add(event().setStopped(HistoryEvent.Stopped.newBuilder()
                .setProblem(failure == null ? "" : Failures.describe(failure))
                .setLost(failure instanceof LostReplicaException || failure instanceof ReplicaDivergedException)));
    }

    /** Logs the rolls since the last call. */
    public void catchUp(Log log) {
        if (log.activeBase() == activeBase) {
            return;
        }
        for (SegmentMetadata closed : log.closedSegmentsFrom(activeBase)) {
            counters.add(TopicCounters.Kind.SEGMENTS_ROLLED, 1);
            add(event().setRolled(HistoryEvent.Rolled.newBuilder()
                    .setFromOffset(closed.baseOffset())
                    .setToOffset(closed.endOffset())
                    .setBytes(closed.sizeInBytes())
                    .setReason(closed.rollReason().code())));
            LOG.info(
                    "{}: rolls the segment of offsets {} to {}, with {} bytes ({})",
                    partition,
                    closed.baseOffset(),
                    closed.endOffset() - 1,
                    closed.sizeInBytes(),
                    closed.rollReason().label());
        }
        activeBase = log.activeBase();
    }

    public void onRemoval(List<SegmentMetadata> removed, LogStart start) {
        long bytes = removed.stream().mapToLong(SegmentMetadata::sizeInBytes).sum();
        add(event().setDeleted(HistoryEvent.Deleted.newBuilder()
                .setFromOffset(removed.get(0).baseOffset())
                .setToOffset(removed.get(removed.size() - 1).endOffset())
                .setBytes(bytes)
                .setCause(start.cause().code())
                .setLimit(start.limit())));
        counters.add(TopicCounters.Kind.SEGMENTS_DELETED, removed.size());
        LOG.info(
                "{}: deletes offsets {} to {}, {} bytes in {} ({})",
                partition,
                removed.get(0).baseOffset(),
                removed.get(removed.size() - 1).endOffset() - 1,
                bytes,
                removed.size() == 1 ? "1 segment" : removed.size() + " segments",
                switch (start.cause()) {
                    case AGE -> "retention.ms";
                    case SIZE -> "retention.bytes";
                    case CONSUMED -> "retention.ms, and their groups have read them";
                    case DISK_BUDGET -> "a disk budget";
                    case REQUEST -> "on request";
                    case UNKNOWN -> "below the log start";
                });
    }

    public void onRepaired(long baseOffset) {
        add(event().setRepaired(baseOffset));
        counters.add(TopicCounters.Kind.SEGMENTS_REPAIRED, 1);
        LOG.info("{}: has mended the segment at offset {}", partition, baseOffset);
    }

    public void onStatus(ReplicaStatus before, ReplicaStatus now) {
        term = now.epoch();
        // Epoch 0 is not logged: its leader is appointed, and thousands of partitions may be created at once.
        if (now.serving() && !before.serving() && now.epoch() > 0) {
            counters.add(TopicCounters.Kind.ELECTIONS_WON, 1);
            LOG.info(
                    "{}: leads epoch {} from offset {}",
                    partition,
                    now.epoch(),
                    now.epochHistory().last().startOffset());
        }
        if (now.inDoubt() != inDoubt) {
            inDoubt = now.inDoubt();
            add(event().setInDoubt(inDoubt));
            LOG.info(
                    now.inDoubt()
                            ? "{}: may have lost the end of its log, and is in doubt until it has caught up"
                            : "{}: is no longer in doubt",
                    partition);
        }
    }
}
