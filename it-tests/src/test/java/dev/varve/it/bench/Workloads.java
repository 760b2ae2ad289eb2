package dev.varve.it.bench;

import dev.varve.cli.bench.Workload;
import java.util.Map;

/** The loads that the benchmarks share. */
final class Workloads {
    static final int PARTITIONS = 12;
    private static final int KIB = 1024;
    private static final int KEYS = 100_000;

    private Workloads() {}

    /** Sixteen producers of 100 bytes, each waiting for its acknowledgement. */
    static Workload small(String topic) {
        return new Workload(topic, 16, 100, 0, 1, Workload.UNPACED, false, Map.of());
    }

    static Workload bulk(String topic) {
        return new Workload(
                topic,
                1,
                KIB,
                0,
                Integer.MAX_VALUE,
                Workload.UNPACED,
                false,
                Map.of("batch.size", Integer.toString(256 * KIB), "linger.ms", "5"));
    }

    static Workload paced(String topic, long rate, boolean followed) {
        return new Workload(topic, 1, KIB, KEYS, Integer.MAX_VALUE, rate, followed, Map.of());
    }

    /** Random keys spread the records over all partitions, so each batch is small. */
    static Workload keyed(String topic) {
        return new Workload(
                topic, 1, 100, KEYS, 2000, Workload.UNPACED, false, Map.of("linger.ms", "5", "batch.size", "4096"));
    }
}
