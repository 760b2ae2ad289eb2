package dev.varve.it.limits;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Tool;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A partition may have more segments than its node may have open files. */
@Order(1)
class ManySegmentsIT {
    private static final int SEGMENTS = 5000;

    @TempDir
    Path directory;

    @Test
    @Tag("soak")
    void fiveThousandSegmentsAreWrittenReadListedAndReopenedUnderALimitOf700Files() throws Exception {
        try (Cluster cluster = new Cluster(directory, 2).withProcesses(1)) {
            cluster.node(1).fileLimit = 700;
            cluster.start()
                    .admin()
                    .createTopics(List.of(
                            new NewTopic("many", Map.of(0, List.of(1))).configs(Map.of("segment.bytes", "1024"))))
                    .all()
                    .get();
            List<String> values = Cluster.numbered("x".repeat(600), SEGMENTS);

            cluster.write("many", values, Map.of("batch.size", 1, "delivery.timeout.ms", 600_000));
            assertThat(cluster.node(1).files("many-0", ".log")).hasSize(SEGMENTS);
            assertThat(cluster.values("many")).isEqualTo(values);

            cluster.node(1).kill();
            cluster.start();
            assertThat(cluster.values("many")).isEqualTo(values);
            // Through the other node, so that the list crosses the link between them.
            eventually()
                    .untilAsserted(() -> assertThat(Tool.partition(cluster.node(2), 0, "segments", "many")
                                    .at("/replicas/0/segments"))
                            .hasSize(SEGMENTS));
            assertThat(cluster.node(1).allLogs()).doesNotContain("ERROR");
        }
    }
}
