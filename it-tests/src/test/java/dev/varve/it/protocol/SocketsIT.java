package dev.varve.it.protocol;

import static dev.varve.node.testing.Wire.valuesOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.message.FetchResponseData;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What takes real sockets: bad frames on both of a node's ports, and a client that leaves file regions unread. */
@ExtendWith(SharedCluster.class)
class SocketsIT {
    private static final AtomicInteger TOPICS = new AtomicInteger();

    private final String topic = "wire-" + TOPICS.incrementAndGet();

    private final Server leader;
    private final Wire wire;

    SocketsIT(Cluster cluster) throws Exception {

        cluster.createTopic(topic, 1, Map.of());
        cluster.awaitInSync(topic, 3);
        leader = cluster.leaderOf(topic);
        wire = new Wire(leader.port);
    }

    @AfterEach
    void disconnect() throws IOException {
        wire.close();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ffffffff", // a negative length
                "7fffffff", // too long
                "474554202f20485454502f312e310d0a0d0a", // HTTP
                "00000003000000", // shorter than a header
                "0000000a03e7000000000001ffff", // an unknown API
                "0000000a000b000000000001ffff", // an API that is not advertised
                "0000000a0000000200000001ffff", // Produce version 2
                "0000000e0003000100000001ffff7fffffff", // two billion topics
                "0000000c0000000300000001ffff0009" // ends inside a string
            })
    void aBadFrameClosesItsOwnConnectionOnly(String hex) throws IOException {
        try (Wire bad = new Wire(leader.port);
                Wire badPeer = new Wire(leader.port + 1)) {
            bad.sendRaw(HexFormat.of().parseHex(hex));
            badPeer.sendRaw(HexFormat.of().parseHex(hex));

            assertThat(bad.isClosedByNode()).isTrue();
            assertThat(badPeer.isClosedByNode()).isTrue();
        }
        assertThat(wire.write(topic, Batches.of("still served")).baseOffset()).isZero();
    }

    @Test
    void aClientThatNeverReadsItsAnswersHoldsUpNobodyElse() throws IOException {
        wire.write(topic, Batches.of("x".repeat(900_000)));

        try (Wire notReading = new Wire(leader.port)) {
            for (int i = 0; i < 300; i++) {
                notReading.send(Wire.fetch(topic, 0), 12);
            }

            assertThat(wire.write(topic, Batches.of("served")).baseOffset()).isEqualTo(1);
            for (int i = 0; i < 300; i++) {
                assertThat(valuesOf(Wire.only(notReading.receive(12, new FetchResponseData()))))
                        .containsKey(0L);
            }
        }
    }
}
