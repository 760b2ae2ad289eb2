package dev.varve.storage.log;

import dev.varve.storage.retention.RetentionPolicy;

/**
 * The topic settings that a log applies itself; Kafka's LogConfig.
 *
 * @param segmentBytes {@code segment.bytes}
 * @param segmentIndexBytes {@code segment.index.bytes}
 * @param indexIntervalBytes {@code index.interval.bytes}
 * @param producerExpiryMs {@code producer.id.expiration.ms}
 * @param copiedBelow where the batches from another cluster end, or 0. Their producers are not this cluster's
 */
public record LogConfig(
        int segmentBytes,
        int segmentIndexBytes,
        int indexIntervalBytes,
        long producerExpiryMs,
        RetentionPolicy retention,
        long copiedBelow) {
    public static final int MIN_SEGMENT_BYTES = 1024;

    /** Room for one time index entry, and for the one that closes the segment. */
    public static final int MIN_SEGMENT_INDEX_BYTES = 24;

    /** Kafka's defaults, with no retention. */
    public static final LogConfig DEFAULTS =
            new LogConfig(1 << 30, 10 << 20, 4096, 86_400_000, RetentionPolicy.KEEP_ALL);

    public LogConfig {
        requireAtLeast("segment.bytes", segmentBytes, MIN_SEGMENT_BYTES);
        requireAtLeast("segment.index.bytes", segmentIndexBytes, MIN_SEGMENT_INDEX_BYTES);
        requireAtLeast("index.interval.bytes", indexIntervalBytes, 0);
        requireAtLeast("producer.id.expiration.ms", producerExpiryMs, 1);
    }

    /** Of a log that holds no copied batches. */
    public LogConfig(
            int segmentBytes,
            int segmentIndexBytes,
            int indexIntervalBytes,
            long producerExpiryMs,
            RetentionPolicy retention) {
        this(segmentBytes, segmentIndexBytes, indexIntervalBytes, producerExpiryMs, retention, 0);
    }

    public LogConfig withCopiedBelow(long offset) {
        return new LogConfig(segmentBytes, segmentIndexBytes, indexIntervalBytes, producerExpiryMs, retention, offset);
    }

    public LogConfig with(RetentionPolicy policy) {
        return new LogConfig(
                segmentBytes, segmentIndexBytes, indexIntervalBytes, producerExpiryMs, policy, copiedBelow);
    }

    /** With segments and indexes at least as large as the defaults, and rolling by another retention policy. */
    public LogConfig withLargeSegments(RetentionPolicy rolls) {
        return new LogConfig(
                Math.max(segmentBytes, DEFAULTS.segmentBytes),
                Math.max(segmentIndexBytes, DEFAULTS.segmentIndexBytes),
                indexIntervalBytes,
                producerExpiryMs,
                rolls,
                copiedBelow);
    }

    private static void requireAtLeast(String name, long value, long least) {
        if (value < least) {
            throw new IllegalArgumentException("%s must be at least %d, but is %d".formatted(name, least, value));
        }
    }
}
