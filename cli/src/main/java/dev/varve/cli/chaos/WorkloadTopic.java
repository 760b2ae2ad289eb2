package dev.varve.cli.chaos;

import java.util.List;
import java.util.Map;

/** A topic that a {@link ChaosWorkload} creates and uses, with the records that its configs promise to keep. */
public record WorkloadTopic(
        String name, int partitions, Map<String, String> configs, PartitionHistory.Guarantee guarantee) {
    private static final long RETENTION_MS = 5000;

    /** One topic for each way of keeping records. */
    public static final List<WorkloadTopic> STANDARD = List.of(
            new WorkloadTopic("plain", 2, Map.of("segment.bytes", "32768"), new PartitionHistory.Guarantee.KeepAll()),
            new WorkloadTopic(
                    "buffered", 1, Map.of("flush.messages", "1000000"), new PartitionHistory.Guarantee.KeepAll()),
            new WorkloadTopic(
                    "short",
                    1,
                    Map.of("retention.ms", Long.toString(RETENTION_MS)),
                    new PartitionHistory.Guarantee.KeepForTime(RETENTION_MS)),
            new WorkloadTopic(
                    "compacted",
                    1,
                    Map.of(
                            "cleanup.policy",
                            "compact",
                            "delete.retention.ms",
                            "1000",
                            "segment.ms",
                            "1000",
                            "min.cleanable.dirty.ratio",
                            "0"),
                    new PartitionHistory.Guarantee.KeepLatestPerKey()));
}
