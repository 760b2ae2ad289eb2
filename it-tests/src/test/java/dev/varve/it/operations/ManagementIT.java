package dev.varve.it.operations;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.Tool;
import dev.varve.node.testing.Wire;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The tools that ask a running cluster, while nodes die, pause and return. */
class ManagementIT {
    @TempDir
    Path directory;

    @Test
    void anyNodeAnswersForAllThatAreUpAndALogStartNeverGoesBack() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1, 2).start()) {
            cluster.createTopic("t", 1, Map.of());
            cluster.write("t", Cluster.numbered("v", 100), Map.of());
            cluster.admin()
                    .incrementalAlterConfigs(Map.of(
                            new ConfigResource(ConfigResource.Type.BROKER, "3"),
                            List.of(new AlterConfigOp(
                                    new ConfigEntry("log.retention.ms", "1"), AlterConfigOp.OpType.SET))))
                    .all()
                    .get();
            eventually()
                    .untilAsserted(() -> assertThat(Tool.partition(cluster.node(1), 0, "explain", "t")
                                    .get("warnings")
                                    .toString())
                            .contains("differ on retention.ms", "1 on node 3"));
            assertThat(cluster.values("t")).hasSize(100);

            // Node 1 has bootstrapped the cluster, so it leads the metadata.
            assertThat(cluster.deleteRecords("t", 37)).isEqualTo(37);
            cluster.node(1).kill();
            JsonNode partial = Tool.partition(cluster.node(2), 3, "explain", "t", "--offset", 5);
            assertThat(partial.get("replicas"))
                    .extracting(replica -> replica.get("problem").asText())
                    .containsExactly("cannot be reached", "null", "null");
            assertThat(cluster.node(2).log()).doesNotContain("management plane");
            assertThat(cluster.values("t")).hasSize(63);

            cluster.node(2).kill();
            assertThat(Tool.partition(cluster.node(3), 3, "segments", "t").at("/replicas/2/segments"))
                    .isNotEmpty();

            cluster.withoutProcesses().start();
            for (Server node : cluster.nodes) {
                eventually()
                        .untilAsserted(() -> assertThat(Tool.partition(node, 0, "explain", "t", "--offset", 5)
                                        .at("/deletion/cause")
                                        .asText())
                                .isEqualTo("request"));
            }
            assertThat(cluster.values("t")).hasSize(63);
        }
    }

    @Test
    void aPausedNodeDoesNotDeleteByALimitThatWasRaisedMeanwhile() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(3).start()) {
            Server paused = cluster.node(3);
            // Both topics are on that node alone. The witness's record arrives later, so once it is deleted, retention
            // has looked at the other too.
            for (String topic : List.of("raised", "witness")) {
                cluster.admin()
                        .createTopics(List.of(new NewTopic(topic, Map.of(0, List.of(paused.id)))
                                .configs(Map.of("retention.ms", "8000"))))
                        .all()
                        .get();
            }
            cluster.write("raised", List.of("kept"), Map.of());
            cluster.write("witness", List.of("expires"), Map.of());
            long expiredAtMs = System.currentTimeMillis() + 9000;

            paused.signal("STOP");
            IncrementalAlterConfigsRequestData raise = new IncrementalAlterConfigsRequestData();
            var resource = new IncrementalAlterConfigsRequestData.AlterConfigsResource()
                    .setResourceType(ConfigResource.Type.TOPIC.id())
                    .setResourceName("raised");
            resource.configs()
                    .add(new IncrementalAlterConfigsRequestData.AlterableConfig()
                            .setName("retention.ms")
                            .setValue("-1"));
            raise.resources().add(resource);
            cluster.node(1).awaitLog("node 3 is gone");
            try (Wire wire = new Wire(cluster.node(1).port)) {
                assertThat(wire.call(raise, 1, new IncrementalAlterConfigsResponseData())
                                .responses()
                                .get(0)
                                .errorCode())
                        .isZero();
            }
            eventually().until(() -> System.currentTimeMillis() > expiredAtMs);
            paused.signal("CONT");

            eventually()
                    .ignoreExceptions()
                    .until(() -> paused.bytesOf("witness-0").remaining() == 0);
            assertThat(cluster.values("raised")).containsExactly("kept");
        }
    }
}
