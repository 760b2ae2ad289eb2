package dev.varve.it.faults;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HistoryIT {
    private static void awaitOutput(Cluster cluster, String expected, Object... command) {
        eventually()
                .pollInterval(Duration.ofMillis(200))
                .untilAsserted(
                        () -> assertThat(cluster.varve("", command).output()).contains(expected));
    }

    @Test
    void afterADropACutAndAHealTheHistoryTellsWhoLostWhichRecordsAndWhy(@TempDir Path directory) throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            cluster.nodes.forEach(node -> node.settings.put("faults.enable", true));
            cluster.start().createTopicOn("orders", List.of(1, 2, 3), Map.of());
            cluster.write("orders", Cluster.numbered("safe", 5), Map.of());
            awaitOutput(cluster, "orders-0: all replicas have the same log.", "diff", "orders");

            cluster.varve("", "fault", "drop", 1, "--share", 1).lines();
            cluster.write("orders", Cluster.numbered("doomed", 3), Map.of("acks", "1", "enable.idempotence", false));
            cluster.varve("", "fault", "cut", 1).lines();
            awaitOutput(cluster, "node 1 has offsets 5 to 7 from epoch 0", "diff", "orders");
            assertThat(cluster.varve("", "diff", "orders").status()).isEqualTo(3);
            cluster.varve("", "fault", "heal").lines();
            awaitOutput(cluster, "Loses", "history", "orders");
            cluster.awaitHealth();

            // It is all on disk.
            cluster.node(1).stop();
            cluster.start().awaitHealth();
            String story = String.join(
                    "\n",
                    cluster.varve("", "history", "orders", "--partition", 0, "--since", "1h")
                            .lines());
            assertThat(story)
                    .containsSubsequence(
                            "Leads epoch 0 from offset 0.",
                            "Injected: 100% of the replication traffic",
                            " is cut.",
                            "Asks for votes, because it cannot reach the leader, node 1.",
                            "Votes for node",
                            "from offset 5, with the votes of nodes 2, 3.",
                            "Healed: ",
                            "Stops cleanly.",
                            "Starts again, with a log that ends at offset 5.")
                    .contains("Stops leading epoch 0, because it cannot reach a majority.")
                    .containsPattern(
                            "node 1 +Loses 3 records, offsets 5 to 7 of epoch 0, because no majority had them when node [23] began to lead epoch \\d+. It had acknowledged all of them with acks=1");
            assertThat(cluster.values("orders")).isEqualTo(Cluster.numbered("safe", 5));
            assertThat(cluster.varve("", "segments", "orders").output())
                    .contains("Committed below offset 5. Epochs: 0 from 0, ");
            assertThat(cluster.node(2)
                            .http()
                            .get("/api/v1/topics/orders/history?partition=0")
                            .json()
                            .findValuesAsText("kind"))
                    .contains("truncation", "fault", "vote");
        }
    }
}
