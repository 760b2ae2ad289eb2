package dev.varve.replication.replica.budget;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.RetentionPolicy;

/** Charges one replica's producers and segments to the node's {@link HeapBudgets}, and keeps it within them. */
public final class HeapUse {
    private final TopicBudget segmentBudget;
    private final TopicBudget.Account producers;
    private final TopicBudget.Account segments;

    public HeapUse(HeapBudgets budgets, String topic, Runnable wake) {
        segmentBudget = budgets.segments();
        producers = budgets.producers().open(topic, wake);
        segments = segmentBudget.open(topic, () -> {});
    }

    /** Whether a batch comes from a new producer for which this topic has no room. */
    public boolean refuses(Batch batch, Log log) {
        return batch.producerId() >= 0
                && producers.isHeavy()
                && !log.producers().knows(batch.producerId());
    }

    /** {@code deletedSegments} have left the log, and wait to be unlinked. */
    public void poll(Log log, int deletedSegments, LogConfig config) {
        producers.set(log.producers().size());
        // Followers cannot refuse a producer, and topics under their share are always admitted, so the heaviest topic
        // has to make room.
        log.producers().forgetLongestSilent(producers.excess());
        producers.set(log.producers().size());
        segments.set(log.segmentCount() + deletedSegments);
        log.configure(rollsWithin(config));
    }

    /**
     * Rolls less often when the topic has too many segments, which refuses no write. The rolls that retention needs to
     * be on time are given up last.
     */
    private LogConfig rollsWithin(LogConfig config) {
        if (!segments.isOverShare()) {
            return config;
        }
        return segments.isHeavy() && segmentBudget.total() >= 2 * segmentBudget.capacity()
                ? config.withLargeSegments(RetentionPolicy.KEEP_ALL)
                : config.withLargeSegments(config.retention().withoutSegmentMs());
    }

    public void close() {
        producers.close();
        segments.close();
    }
}
