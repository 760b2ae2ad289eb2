package dev.varve.it.security;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a node with ACLs serves while it is cut off from the controller, and from everybody. */
class StaleMetadataIT {
    private static final AclBinding ANN_READS =
            SecurityIT.allow("ann", AclOperation.READ, ResourceType.TOPIC, "orders");

    @TempDir
    Path directory;

    @Test
    void aRevocationReachesANodeThroughItsPeerAndANodeWithNoPeerServesOnlySuperUsers() throws Exception {
        try (Cluster cluster = new Cluster(directory, 3)) {
            for (Server node : cluster.nodes) {
                node.settings.putAll(SecureCluster.plainLogins(List.of("root", "ann")));
                node.settings.putAll(Map.of(
                        "listeners",
                        "SASL_PLAINTEXT://%s,CONTROLLER://127.0.0.1:%d".formatted(node.address(), node.port + 1),
                        "faults.enable",
                        true));
            }
            cluster.start();
            Server controller = cluster.node(controllerId(cluster.node(1)));
            Server cutOff = cluster.node(controller.id % 3 + 1);
            createOrdersOn(cutOff, controller);
            grant(controller);
            awaitFetch(cutOff, "ann", Errors.NONE);

            try (Wire earlier = SecureCluster.logIn(cutOff.port, "ann")) {
                fault(cluster, "cut", controller.id, cutOff.id);
                revoke(controller);
                awaitFetch(cutOff, "ann", Errors.TOPIC_AUTHORIZATION_FAILED);
                assertThat(fetch(earlier)).isEqualTo(Errors.TOPIC_AUTHORIZATION_FAILED);
                grant(controller);
                awaitFetch(cutOff, "ann", Errors.NONE);

                fault(cluster, "cut", cutOff.id);
                // The node closes the connection and does not deny the fetch, so that a client which is still allowed
                // retries elsewhere.
                eventually().until(() -> isClosedInPlaceOfRecords(earlier));
            }
            try (Wire later = SecureCluster.logIn(cutOff.port, "ann");
                    Wire scram = new Wire(cutOff.port)) {
                assertThat(isClosedInPlaceOfRecords(later)).isTrue();
                assertThatThrownBy(() -> scram.call(
                                new SaslHandshakeRequestData().setMechanism("SCRAM-SHA-256"),
                                1,
                                new SaslHandshakeResponseData()))
                        .isInstanceOf(IOException.class);
            }
            Http.at(cutOff.port + 3)
                    .with("Authorization", SecureCluster.basic("ann", "ann-secret"))
                    .get("/api/v1/topics/orders")
                    .assertRefused(503, "only super users");
            awaitFetch(cutOff, "root", Errors.NONE);

            fault(cluster, "heal");
            awaitFetch(cutOff, "ann", Errors.NONE);
        }
    }

    private void fault(Cluster cluster, Object... arguments) throws IOException {
        Path root = Files.writeString(directory.resolve("root.properties"), """
                security.protocol=SASL_PLAINTEXT
                sasl.mechanism=PLAIN
                sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="root" password="root-secret";
                """);
        cluster.varve(
                        "",
                        Stream.of(new Object[] {"fault"}, arguments, new Object[] {"--command-config", root})
                                .flatMap(Stream::of)
                                .toArray())
                .lines();
    }

    private static int controllerId(Server node) throws IOException {
        try (Wire root = SecureCluster.logIn(node.port, "root")) {
            return root.call(new MetadataRequestData(), 12, new MetadataResponseData())
                    .controllerId();
        }
    }

    private static void createOrdersOn(Server node, Server controller) throws IOException {
        CreateTopicsRequestData.CreatableTopic topic = new CreateTopicsRequestData.CreatableTopic()
                .setName("orders")
                .setNumPartitions(-1)
                .setReplicationFactor((short) -1);
        topic.assignments()
                .add(new CreateTopicsRequestData.CreatableReplicaAssignment().setBrokerIds(List.of(node.id)));
        CreateTopicsRequestData request = new CreateTopicsRequestData().setTimeoutMs(60_000);
        request.topics().add(topic);
        try (Wire root = SecureCluster.logIn(controller.port, "root")) {
            assertThat(root.call(request, 7, new CreateTopicsResponseData())
                            .topics()
                            .find("orders")
                            .errorCode())
                    .isZero();
        }
    }

    private static void grant(Server controller) throws IOException {
        try (Wire root = SecureCluster.logIn(controller.port, "root")) {
            var request = new CreateAclsRequestData().setCreations(List.of(CreateAclsRequest.aclCreation(ANN_READS)));
            assertThat(root.call(request, 3, new CreateAclsResponseData()).results())
                    .allMatch(result -> result.errorCode() == 0);
        }
    }

    private static void revoke(Server controller) throws IOException {
        try (Wire root = SecureCluster.logIn(controller.port, "root")) {
            var request = new DeleteAclsRequestData()
                    .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(ANN_READS.toFilter())));
            assertThat(root.call(request, 3, new DeleteAclsResponseData())
                            .filterResults()
                            .get(0)
                            .matchingAcls())
                    .hasSize(1);
        }
    }

    /** On a new connection each time. */
    private static void awaitFetch(Server node, String user, Errors expected) {
        eventually().ignoreExceptions().untilAsserted(() -> {
            try (Wire wire = SecureCluster.logIn(node.port, user)) {
                assertThat(fetch(wire)).isEqualTo(expected);
            }
        });
    }

    private static boolean isClosedInPlaceOfRecords(Wire wire) {
        try {
            assertThat(fetch(wire)).isEqualTo(Errors.NONE);
            return false;
        } catch (IOException closed) {
            return true;
        }
    }

    private static Errors fetch(Wire wire) throws IOException {
        return Errors.forCode(Wire.only(wire.call(Wire.fetch("orders", 0), 12, new FetchResponseData()))
                .errorCode());
    }
}
