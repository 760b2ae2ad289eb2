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
        // Followers refuse nothing and light topics are let in, so the heaviest topic has to make room.
        log.producers().forgetLongestSilent(producers.excess());
        producers.set(log.producers().size());
        segments.set(log.segmentCount() + deletedSegments);
        log.configure(rollsWithin(config));
    }

    /** Wider segments cost a topic no write. The rolls that keep retention's promise are the last to be given up. */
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
