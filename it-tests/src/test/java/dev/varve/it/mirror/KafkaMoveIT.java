package dev.varve.it.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.RealKafka;
import dev.varve.node.testing.FreePorts;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The short version of {@code it-tests/mirror}: one broker, one node, and no kills. */
class KafkaMoveIT {

    @Test
    @Tag("soak")
    void kafkaIsMovedUnderLoadAndItsDirectoryRestoresOnceItHasStopped(@TempDir Path directory) throws Exception {
        int saslPort = FreePorts.reserve(1);
        Map<String, Object> settings = MoveScenario.kafkaSettings(1);
        settings.put("listeners", "SASL_PLAINTEXT://127.0.0.1:" + saslPort);
        Path data = directory.resolve("kafka/data");
        try (Cluster cluster = MoveScenario.start(new Cluster(directory, 1))) {
            Map<Integer, NavigableMap<Long, Side.Seen>> ledger;
            try (RealKafka kafka = new RealKafka(directory.resolve("kafka"), settings)) {
                new MoveScenario("127.0.0.1:" + kafka.port, "127.0.0.1:" + saslPort, cluster, directory).run(() -> {});
                ledger = new Side("127.0.0.1:" + kafka.port).read("ledger", "read_committed");
                cluster.varve("", "restore", data, "--topic", "ledger", "--as", "again")
                        .assertRefused("a broker is running");
            }

            for (String topic : List.of("ledger", "orders", "profiles")) {
                cluster.varve("", "restore", data, "--topic", topic, "--as", topic + "-restored")
                        .lines();
            }

            assertThat(new Side(cluster.bootstrap()).read("ledger-restored", "read_committed"))
                    .isEqualTo(ledger);
            var billed = cluster.admin()
                    .listConsumerGroupOffsets("billing")
                    .partitionsToOffsetAndMetadata()
                    .get();
            assertThat(billed.get(new TopicPartition("orders-restored", 0)))
                    .isNotNull()
                    .isEqualTo(billed.get(new TopicPartition("orders", 0)));
            assertThat(cluster.varve("", "topic", "describe", "profiles-restored")
                            .output())
                    .contains("cleanup.policy", "compact");
        }
    }
}
