package dev.varve.node.report.retention;

import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.replication.replica.StableOffset;
import dev.varve.storage.transaction.OpenTransaction;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A partition's last stable offset, and the transaction that holds it back. The fields of that transaction are null if
 * there is none.
 *
 * @param transactionalId null also if its coordinator was not asked or did not say, or the client may not describe it
 * @param heldSinceMs since when the leader has seen it hold the offset; null also for a directory
 */
public record StableOffsetReport(
        long offset,
        @Nullable Long producerId,
        @Nullable String transactionalId,
        @Nullable Long firstOffset,
        @Nullable Long heldSinceMs,
        String explanation) {

    static StableOffsetReport of(StableOffset stable, Map<Long, String> transactionalIds, long nowMs) {
        OpenTransaction holder = stable.holder().orElse(null);
        if (holder == null) {
            return new StableOffsetReport(stable.offset(), null, null, null, null, "No transaction is open.");
        }
        Long sinceMs = stable.heldSinceMs() < 0 ? null : stable.heldSinceMs();
        return new StableOffsetReport(
                stable.offset(),
                holder.producerId(),
                transactionalIds.get(holder.producerId()),
                holder.firstOffset(),
                sinceMs,
                "The last stable offset is %d: read_committed consumers and compaction wait for %s, which began at offset %d%s."
                        .formatted(
                                stable.offset(),
                                nameOf(holder.producerId(), transactionalIds),
                                holder.firstOffset(),
                                sinceMs == null
                                        ? ""
                                        : " and has held them back for "
                                                + HumanFormat.duration(Math.max(0, nowMs - sinceMs))));
    }

    /** As in "the transaction of 'billing-1' (producer 7)". */
    public static String nameOf(long producerId, Map<Long, String> transactionalIds) {
        String id = transactionalIds.get(producerId);
        return id == null
                ? "the transaction of producer " + producerId
                : "the transaction of %s (producer %d)".formatted(Text.quote(id), producerId);
    }
}
