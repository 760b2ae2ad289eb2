package dev.varve.it.tools;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Checks what {@code varve bench} counts, and never how fast anything is. */
@ExtendWith(SharedCluster.class)
class BenchIT {
    @Test
    void itReadsBackWhatItWroteAndDeletesItsTopic(Cluster cluster) throws Exception {
        Processes.Result result = cluster.varve(
                "", "bench", "--partitions", 2, "--warmup", "0s", "--duration", "5s", "--max-bytes", "20KiB", "--json");
        JsonNode report = new ObjectMapper().readTree(String.join("", result.lines()));

        assertThat(report.at("/unpaced/records").asLong()).isEqualTo(20);
        assertThat(report.at("/paced/records").asLong())
                .isEqualTo(5 * report.get("rate").asLong());
        assertThat(report.at("/paced/endToEndMs/p50").asDouble()).isPositive();
        assertThat(report.at("/read/records").asLong())
                .isEqualTo(20 + report.at("/paced/records").asLong());
        assertThat(result.errors()).contains("records/s");
        eventually()
                .untilAsserted(
                        () -> assertThat(cluster.admin().listTopics().names().get())
                                .doesNotContain(report.get("topic").asText()));
    }

    @Test
    void aGivenTopicKeepsExactlyTheRecordsThatWereDue(Cluster cluster) throws Exception {
        cluster.createTopic("benched", 1, Map.of("max.message.bytes", "50000"));

        assertThat(cluster.varve("", "bench", "--topic", "benched", "--rate", 50, "--warmup", "0s", "--duration", "1s")
                        .lines())
                .anyMatch(line -> line.startsWith("  acknowledged"))
                .anyMatch(line -> line.startsWith("  consumed"));
        assertThat(cluster.readAll("benched", 0)).hasSize(50);
        Processes.Result refused =
                cluster.varve("", "bench", "--topic", "benched", "--record-size", "100KiB", "--in-flight", 1);
        assertThat(refused.status()).isEqualTo(1);
        assertThat(refused.errors()).contains("varve: ", "max.message.bytes");
        Processes.run(cluster.command("bench", "--record-size", "1"))
                .assertRefused("--record-size is 1, but must be at least 16");
    }
}
