package dev.varve.it.upgrade;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.cli.chaos.ChaosWorkload;
import dev.varve.cli.chaos.FinalHistories;
import dev.varve.cli.chaos.PartitionHistory;
import dev.varve.cli.chaos.WorkloadTopic;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * The workload of {@code varve chaos}, with a topic that DeleteRecords cuts into, and changes to the metadata, so that
 * each mix of releases writes and reads all of these.
 */
final class UpgradeLoad implements AutoCloseable {
    static final String SPLIT_TOPIC = "split";
    private static final TopicPartition TRIMMED = new TopicPartition("trimmed", 0);
    private static final int RECORDS_PER_STEP = 50;
    private static final int SPLIT_AT = 10;

    /** Each fills a batch of its own. */
    private static final List<String> LARGE_VALUES = Cluster.numbered("x".repeat(20_000), 50);

    private final Cluster cluster;
    private final ChaosWorkload workload;
    private final List<String> created = new ArrayList<>();

    UpgradeLoad(Cluster cluster) throws Exception {
        this.cluster = cluster;
        WorkloadTopic trimmed = new WorkloadTopic(
                TRIMMED.topic(), 1, Map.of("file.delete.delay.ms", "1000"), new PartitionHistory.Guarantee.KeepAll());
        workload = new ChaosWorkload(
                cluster.bootstrap(),
                1,
                Stream.concat(WorkloadTopic.STANDARD.stream(), Stream.of(trimmed))
                        .toList());
        workload.start(3);
        step();
    }

    /** Waits until the group has read more records, deletes some of those, and creates a topic. */
    void step() throws Exception {
        long before = workload.committed(TRIMMED);
        eventually().until(() -> workload.committed(TRIMMED) >= before + RECORDS_PER_STEP);
        long logStart = before + RECORDS_PER_STEP / 2;
        workload.expectDeletion(TRIMMED, logStart);
        assertThat(cluster.deleteRecords(TRIMMED.topic(), logStart)).isEqualTo(logStart);

        String topic = "step-" + created.size();
        cluster.createTopic(topic, 1, Map.of());
        cluster.write(topic, List.of(topic), Map.of());
        created.add(topic);
    }

    /** Has every replica split a segment into several pieces, which then stay for the other release to read. */
    void splitASegment() throws Exception {
        cluster.createTopic(SPLIT_TOPIC, 1, Map.of("file.delete.delay.ms", "1000"));
        cluster.write(SPLIT_TOPIC, LARGE_VALUES, Map.of());
        cluster.deleteRecords(SPLIT_TOPIC, SPLIT_AT);
        for (Server node : cluster.nodes) {
            eventually()
                    .untilAsserted(() -> assertThat(node.files(SPLIT_TOPIC + "-0", ".log"))
                            .hasSizeGreaterThan(3)
                            .first()
                            .asString()
                            .endsWith("%020d.log".formatted(SPLIT_AT)));
        }
    }

    void assertSplitTopicIsWhole() {
        assertThat(cluster.values(SPLIT_TOPIC)).isEqualTo(LARGE_VALUES.subList(SPLIT_AT, LARGE_VALUES.size()));
    }

    FinalHistories finish() throws InterruptedException {
        assertSplitTopicIsWhole();
        for (String topic : created) {
            assertThat(cluster.values(topic)).containsExactly(topic);
        }
        return FinalHistories.of(workload, cluster.nodes.stream().collect(toMap(node -> node.id, node -> node.data)));
    }

    @Override
    public void close() {
        workload.close();
    }
}
