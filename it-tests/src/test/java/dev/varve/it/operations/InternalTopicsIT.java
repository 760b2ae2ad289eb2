package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The offsets topic gains replicas as nodes join. */
class InternalTopicsIT {
    @TempDir
    Path directory;

    @Test
    void offsetsThatBeganAsOneCopyOutliveTheirFirstNode() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1)) {
            Server first = cluster.node(1);
            first.settings.putAll(Map.of("offsets.topic.replication.factor", 1, "offsets.topic.num.partitions", 2));
            cluster.addBroker();
            cluster.addBroker();
            first.start();
            first.awaitServing();
            cluster.createTopic("orders", 1, Map.of());
            var offsets = Map.of(new TopicPartition("orders", 0), new OffsetAndMetadata(7));
            cluster.admin().alterConsumerGroupOffsets("billing", offsets).all().get();

            cluster.start();
            cluster.awaitInSync("__consumer_offsets", 3);
            first.stop();

            eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> assertThat(cluster.admin()
                                    .listConsumerGroupOffsets("billing")
                                    .partitionsToOffsetAndMetadata()
                                    .get())
                            .isEqualTo(offsets));
        }
    }
}
