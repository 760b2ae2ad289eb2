package dev.varve.replication.replica.maintenance;

import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.storage.log.Log;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs one line for each roll, deletion, election and repair of a replica, and counts them. */
public final class ReplicaEventLogger {
    private static final Logger LOG = LoggerFactory.getLogger(ReplicaEventLogger.class);

    private final String partition;
    private final TopicCounters counters;
    private long activeBase;

    public ReplicaEventLogger(String partition, TopicCounters counters, Log log) {
        this.partition = partition;
        this.counters = counters;
        this.activeBase = log.activeBase();
    }

    /** Logs the rolls since the last call. */
    void catchUp(Log log) {
        if (log.activeBase() == activeBase) {
            return;
        }
        for (SegmentMetadata closed : log.closedSegmentsFrom(activeBase)) {
            counters.add(TopicCounters.Kind.SEGMENTS_ROLLED, 1);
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

    void onRemoval(List<SegmentMetadata> removed, DeletionReason cause) {
        counters.add(TopicCounters.Kind.SEGMENTS_DELETED, removed.size());
        LOG.info(
                "{}: deletes offsets {} to {}, {} bytes in {} ({})",
                partition,
                removed.get(0).baseOffset(),
                removed.get(removed.size() - 1).endOffset() - 1,
                removed.stream().mapToLong(SegmentMetadata::sizeInBytes).sum(),
                removed.size() == 1 ? "1 segment" : removed.size() + " segments",
                switch (cause) {
                    case AGE -> "retention.ms";
                    case SIZE -> "retention.bytes";
                    case CONSUMED -> "retention.ms, and their groups have read them";
                    case DISK_BUDGET -> "a disk budget";
                    case REQUEST -> "on request";
                    case UNKNOWN -> "below the log start";
                });
    }

    void onRepaired(long baseOffset) {
        counters.add(TopicCounters.Kind.SEGMENTS_REPAIRED, 1);
        LOG.info("{}: has mended the segment at offset {}", partition, baseOffset);
    }

    public void onStatus(ReplicaStatus before, ReplicaStatus now) {
        // Epoch 0 is not logged: its leader is appointed, and thousands of partitions may be created at once.
        if (now.serving() && !before.serving() && now.epoch() > 0) {
            counters.add(TopicCounters.Kind.ELECTIONS_WON, 1);
            LOG.info(
                    "{}: leads epoch {} from offset {}",
                    partition,
                    now.epoch(),
                    now.epochHistory().last().startOffset());
        }
        if (now.inDoubt() != before.inDoubt()) {
            LOG.info(
                    now.inDoubt()
                            ? "{}: may have lost the end of its log, and is in doubt until it has caught up"
                            : "{}: is no longer in doubt",
                    partition);
        }
    }
}
