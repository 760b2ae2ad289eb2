package dev.varve.storage.transaction;

import dev.varve.storage.batch.Batch;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Tells which batches belong to some aborted transactions. */
public final class AbortedRanges {
    /** For each producer, the last offset of each transaction by its first. */
    private final Map<Long, NavigableMap<Long, Long>> byProducer = new HashMap<>();

    public AbortedRanges(Collection<AbortedTransaction> aborted) {
        for (AbortedTransaction each : aborted) {
            byProducer
                    .computeIfAbsent(each.producerId(), id -> new TreeMap<>())
                    .merge(each.firstOffset(), each.lastOffset(), Math::max);
        }
    }

    public boolean contains(Batch batch) {
        NavigableMap<Long, Long> ranges = batch.hasTransactionalRecords() ? byProducer.get(batch.producerId()) : null;
        Map.Entry<Long, Long> range = ranges == null ? null : ranges.floorEntry(batch.baseOffset());
        return range != null && batch.baseOffset() < range.getValue();
    }
}
