package dev.varve.storage.standalone;

import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.RetentionPolicy;
import java.util.Map;

/** How much a {@link RecordLog} keeps. Immutable. */
public final class Limits {
    /** Everything is kept, in segments of 1 GiB. */
    public static final Limits NONE =
            new Limits(RetentionPolicy.NO_LIMIT, RetentionPolicy.NO_LIMIT, LogConfig.DEFAULTS.segmentBytes());

    private static final double SLACK_RATIO = 0.1;

    final LogConfig config;

    private Limits(long retentionMs, long retentionBytes, int segmentBytes) {
        if (retentionMs < RetentionPolicy.NO_LIMIT || retentionBytes < RetentionPolicy.NO_LIMIT) {
            throw new IllegalArgumentException("a retention limit must be 0 or more, or -1 for none");
        }
        LogConfig usual = LogConfig.DEFAULTS;
        config = new LogConfig(
                segmentBytes,
                usual.segmentIndexBytes(),
                usual.indexIntervalBytes(),
                usual.producerExpiryMs(),
                RetentionPolicy.of(retentionMs, retentionBytes, SLACK_RATIO));
    }

    /** As {@code retention.ms}. */
    public Limits withRetentionMs(long ms) {
        return new Limits(ms, config.retention().bytes(), config.segmentBytes());
    }

    /** As {@code retention.bytes}. */
    public Limits withRetentionBytes(long bytes) {
        return new Limits(config.retention().timeMs(), bytes, config.segmentBytes());
    }

    /** As {@code segment.bytes}. */
    public Limits withSegmentBytes(int bytes) {
        return new Limits(config.retention().timeMs(), config.retention().bytes(), bytes);
    }

    /** The limits under their topic settings' names, for {@code varve explain}. */
    Map<String, String> asSettings() {
        return Map.of(
                "retention.ms",
                Long.toString(config.retention().timeMs()),
                "retention.bytes",
                Long.toString(config.retention().bytes()),
                "segment.bytes",
                Integer.toString(config.segmentBytes()));
    }
}
