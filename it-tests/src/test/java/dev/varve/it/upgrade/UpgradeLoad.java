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
import java.nio.file.Path;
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
    static final TopicPartition TRIMMED = new TopicPartition("trimmed", 0);
    private static final int RECORDS_PER_STEP = 50;

    private final Cluster cluster;
    private final ChaosWorkload workload;
    private final List<String> created = new ArrayList<>();
    private long logStart;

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
        logStart = before + RECORDS_PER_STEP / 2;
        workload.expectDeletion(TRIMMED, logStart);
        assertThat(cluster.deleteRecords(TRIMMED.topic(), logStart)).isEqualTo(logStart);

        String topic = "step-" + created.size();
        cluster.createTopic(topic, 1, Map.of());
        cluster.write(topic, List.of(topic), Map.of());
        created.add(topic);
    }

    /** Waits until every replica has split the segment that the last deletion cut into. */
    void awaitSplit() {
        for (Server node : cluster.nodes) {
            eventually()
                    .until(() ->
                            baseOffsetOf(node.files(TRIMMED.toString(), ".log").get(0))
                                    > logStart - RECORDS_PER_STEP / 2);
        }
    }

    private static long baseOffsetOf(Path segment) {
        return Long.parseLong(segment.getFileName().toString().replace(".log", ""));
    }

    FinalHistories finish() throws InterruptedException {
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
