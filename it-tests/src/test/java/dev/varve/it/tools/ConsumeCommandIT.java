package dev.varve.it.tools;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.SharedCluster;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code varve consume} writing to a pipe. */
@ExtendWith(SharedCluster.class)
class ConsumeCommandIT {
    private static final long TIMEOUT_MS = 5000;

    @Test
    void aReaderThatStallsForLongerThanTheTimeoutStillGetsEveryRecord(Cluster cluster) throws Exception {
        List<String> values = Cluster.numbered("v", 20_000); // More than a pipe holds.
        cluster.createTopic("stalled", 1, Map.of());
        cluster.write("stalled", values, Map.of());
        ProcessBuilder command = cluster.command("consume", "stalled", "--from-beginning", "--timeout-ms", TIMEOUT_MS);

        Process consume = command.redirectErrorStream(true).start();
        try (InputStream output = consume.getInputStream()) {
            eventually().until(() -> output.available() > 0);
            assertThat(consume.waitFor(TIMEOUT_MS * 3 / 2, MILLISECONDS))
                    .as("it ends while its output is unread")
                    .isFalse();

            List<String> printed =
                    new String(output.readAllBytes(), UTF_8).lines().toList();
            assertThat(printed.size()).isEqualTo(values.size());
            assertThat(printed).isEqualTo(values);
        } finally {
            consume.destroyForcibly();
        }
    }
}
