package dev.varve.replication.replica;

import dev.varve.storage.Log;
import dev.varve.storage.retention.Cause;
import dev.varve.storage.segment.SegmentFacts;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs one line for each roll, deletion, election and repair of a replica, and counts them. */
final class Chronicle {
    private static final Logger LOG = LoggerFactory.getLogger(Chronicle.class);

    private final String partition;
    private final Activity activity;
    private long activeBase;

    Chronicle(String partition, Activity activity, Log log) {
        this.partition = partition;
        this.activity = activity;
        this.activeBase = log.activeBase();
    }

    /** Notes the rolls since the last call. */
    void catchUp(Log log) {
        if (log.activeBase() == activeBase) {
            return;
        }
        for (SegmentFacts closed : log.closedSegmentsFrom(activeBase)) {
            activity.add(Activity.Kind.SEGMENTS_ROLLED, 1);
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

    void onRemoval(List<SegmentFacts> removed, Cause cause) {
        activity.add(Activity.Kind.SEGMENTS_DELETED, removed.size());
        LOG.info(
                "{}: deletes offsets {} to {}, {} bytes in {} ({})",
                partition,
                removed.get(0).baseOffset(),
                removed.get(removed.size() - 1).endOffset() - 1,
                removed.stream().mapToLong(SegmentFacts::sizeInBytes).sum(),
                removed.size() == 1 ? "1 segment" : removed.size() + " segments",
                switch (cause) {
                    case AGE -> "retention.ms";
                    case SIZE -> "retention.bytes";
                    case REQUEST -> "on request";
                    case UNKNOWN -> "below the log start";
                });
    }

    void onMended(long baseOffset) {
        activity.add(Activity.Kind.SEGMENTS_REPAIRED, 1);
        LOG.info("{}: has mended the segment at offset {}", partition, baseOffset);
    }

    void onStatus(ReplicaStatus before, ReplicaStatus now) {
        // A new partition's first leader is appointed, and thousands may be at once.
        if (now.serving() && !before.serving() && now.epoch() > 0) {
            activity.add(Activity.Kind.ELECTIONS_WON, 1);
            LOG.info(
                    "{}: leads epoch {} from offset {}",
                    partition,
                    now.epoch(),
                    now.markers().last().startOffset());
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
