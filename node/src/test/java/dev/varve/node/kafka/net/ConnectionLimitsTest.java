package dev.varve.node.kafka.net;

import static dev.varve.node.testing.Wire.valuesOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.junit.jupiter.api.Test;

/** When a node closes a connection, and which one. */
class ConnectionLimitsTest {

    @Test
    void anIdleConnectionIsClosedAndOneWhoseFetchWaitsIsNot() throws IOException {
        try (TestCluster cluster = TestCluster.ofOneNode(Map.of("connections.max.idle.ms", "2000"))) {
            String topic = cluster.createTopic(1, Map.of());
            Wire waiting = cluster.connect();
            waiting.send(Wire.fetch(topic, 0).setMaxWaitMs(600_000), 12);

            assertThat(cluster.connect().isClosedByNode()).isTrue();

            cluster.connect().write(topic, Batches.of("awaited"));
            assertThat(valuesOf(Wire.only(waiting.receive(12, new FetchResponseData()))))
                    .containsValue("awaited");
        }
    }

    @Test
    void aClientThatStallsInARequestOrInAnAnswerIsClosed() throws IOException {
        try (TestCluster cluster = TestCluster.ofOneNode(Map.of("connections.max.stall.ms", "1000"))) {
            String topic = cluster.createTopic(1, Map.of());
            Wire notReading = cluster.connect();
            notReading.write(topic, Batches.of("x".repeat(100_000)));
            Wire halfSent = cluster.connect();

            halfSent.sendRaw(new byte[] {0, 0, 1, 0, 0});
            for (int count = 0; count < 3; count++) {
                notReading.send(Wire.fetch(topic, 0), 12);
            }

            assertThat(halfSent.isClosedByNode()).isTrue();
            cluster.awaitLog("left a request half sent");
            cluster.awaitLog("left an answer unread");
        }
    }

    @Test
    void aRequestThatRepeatsAnEntryTooOftenClosesItsConnection() throws IOException {
        try (TestCluster cluster = TestCluster.ofOneNode(Map.of())) {
            Wire wire = cluster.connect();

            wire.send(new DescribeGroupsRequestData().setGroups(Collections.nCopies(6, "same")), 5);

            assertThat(wire.isClosedByNode()).isTrue();
        }
    }

    @Test
    void anAddressAtItsLimitIsRefusedAndAnotherIsNot() throws IOException {
        try (TestCluster cluster = TestCluster.ofOneNode(Map.of("max.connections.per.ip", "8"))) {
            connectFrom(cluster, "127.0.0.2", 8);

            assertThat(cluster.connectFrom("127.0.0.2", 1).isClosedByNode()).isTrue();
            cluster.awaitLog("max.connections.per.ip is 8");
            connectFrom(cluster, "127.0.0.3", 1);
        }
    }

    @Test
    void anAddressThatHasEveryConnectionMakesWayForAnotherAndStatusSaysSo() throws IOException {
        try (TestCluster cluster = TestCluster.ofOneNode(Map.of("max.connections", "4"))) {
            List<Wire> crowd = connectFrom(cluster, "127.0.0.2", 4);

            AdminRequest status = AdminRequest.newBuilder()
                    .setStatus(StatusRequest.getDefaultInstance())
                    .build();
            assertThat(AdminProtocol.ask(new Address("127.0.0.1", cluster.port(1)), status, 60_000)
                            .getStatus()
                            .getNodes(0)
                            .getLimitsList())
                    .extracting(limit -> limit.getEffect())
                    .containsExactly("max.connections is 4, so a connection from 127.0.0.2 is closed");
            assertThat(crowd.get(0).isClosedByNode()).isTrue();
        }
    }

    @Test
    void connectionsThatHaveNotLoggedInMakeWayForOneThatDoes() throws IOException {
        Map<String, String> settings = TestCluster.withLogins("ann");
        settings.put("max.connections", "4");
        try (TestCluster cluster = TestCluster.ofOneNode(settings)) {
            List<Wire> silent = connectFrom(cluster, "127.0.0.1", 5);
            assertThat(silent.get(0).isClosedByNode()).isTrue();
            cluster.awaitLog("it has not logged in, and max.connections is 4");

            Wire ann = cluster.connect().logIn("ann");

            ann.createTopic("t", List.of(1), 1, Map.of());
            assertThat(ann.write("t", Batches.of("in")).baseOffset()).isZero();
        }
    }

    /** Opens connections, each of which is answered once. */
    private static List<Wire> connectFrom(TestCluster cluster, String address, int count) throws IOException {
        List<Wire> wires = new ArrayList<>();
        while (wires.size() < count) {
            Wire wire = cluster.connectFrom(address, 1);
            wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData());
            wires.add(wire);
        }
        return wires;
    }
}
