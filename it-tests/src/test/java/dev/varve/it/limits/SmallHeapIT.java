package dev.varve.it.limits;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The limits on the heap that segments and idempotent producers take. */
class SmallHeapIT {
    /** More producers, and more segments, than an eighth of the heap has room for. */
    private static final int WRITES = 7500;

    private static final int IN_FLIGHT = 100;

    @TempDir
    Path directory;

    @Test
    @Tag("soak")
    void aTopicOfTinySegmentsAndShortLivedProducersPaysForThemAloneAndStatusSaysSo() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);
            node.jvmFlags = "-Xmx64m";
            cluster.start().createTopic("heavy", 1, Map.of("segment.bytes", "1024"));
            cluster.createTopic("light", 1, Map.of("segment.bytes", "1024"));
            cluster.leaderOf("heavy");

            int taken = writeWithNewProducers(node, "heavy");
            assertThat(taken).isLessThan(WRITES);
            assertThat(cluster.values("heavy")).hasSize(taken);
            assertThat(node.files("heavy-0", ".log")).hasSizeLessThan(taken);

            cluster.write("light", Cluster.numbered("x".repeat(600), 5), Map.of("batch.size", 1));
            assertThat(node.files("light-0", ".log")).hasSize(5);
            eventually()
                    .untilAsserted(() -> assertThat(node.http().get("/metrics").text())
                            .containsPattern("varve_limit_reached\\{.*\"producer_memory\".*} 1")
                            .containsPattern("varve_limit_reached\\{.*\"segment_memory\".*} 1"));
            // The node renews these figures at intervals.
            eventually()
                    .untilAsserted(() -> assertThat(
                                    cluster.varve("", "cluster", "status").output())
                            .containsPattern("topic heavy has \\d+ of the node's \\d+ segments")
                            .contains("topic heavy has " + taken + " of the node's " + (taken + 1)
                                    + " idempotent producers"));
        }
    }

    /** Returns how many of the writes were taken. */
    private static int writeWithNewProducers(Server node, String topic) throws IOException {
        int taken = 0;
        try (Wire wire = new Wire(node.port)) {
            for (int first = 0; first < WRITES; first += IN_FLIGHT) {
                for (int producer = first; producer < first + IN_FLIGHT; producer++) {
                    wire.send(Wire.produce(topic, Batches.idempotent(1_000_000 + producer, 0, 0, "x".repeat(600))), 9);
                }
                for (int answers = 0; answers < IN_FLIGHT; answers++) {
                    short code = Wire.only(wire.receive(9, new ProduceResponseData()))
                            .errorCode();
                    taken += code == Errors.NONE.code() ? 1 : 0;
                }
            }
        }
        return taken;
    }
}
