package dev.varve.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An idempotent producer goes on after its topic is deleted and created again, on the same node (1) or on another. */
@ExtendWith(SharedCluster.class)
class RecreatedTopicIT {
    private final Cluster cluster;

    RecreatedTopicIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void librdkafkaGoesOnWriting(int secondNode) {
        Path python = Processes.pythonWith("confluent_kafka", "python3-confluent-kafka");
        Path script = Processes.ROOT.resolve("it-tests/src/test/resources/python/recreate_topic.py");

        assertThat(Processes.run(Processes.command(
                                python, script, cluster.bootstrap(), "recreated-c-" + secondNode, secondNode))
                        .lines())
                .containsExactly("0", "1", "2", "0", "1", "2");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void theJavaClientGoesOnWriting(int secondNode) throws Exception {
        String topic = "recreated-java-" + secondNode;
        try (var producer = cluster.producer(Map.of())) {
            for (int node : List.of(1, secondNode)) {
                cluster.admin()
                        .createTopics(List.of(new NewTopic(topic, Map.of(0, List.of(node)))))
                        .all()
                        .get();
                for (int offset = 0; offset < 3; offset++) {
                    assertThat(producer.send(new ProducerRecord<>(topic, "value"))
                                    .get()
                                    .offset())
                            .isEqualTo(offset);
                }
                cluster.admin().deleteTopics(List.of(topic)).all().get();
            }
        }
    }
}
