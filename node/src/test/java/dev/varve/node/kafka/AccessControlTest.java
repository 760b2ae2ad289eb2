package dev.varve.node.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.ForbiddenRequests;
import dev.varve.node.testing.GroupWire;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.TransactionWire;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** SASL logins, and the ACL that every API needs. A new API gets its request in {@link ForbiddenRequests}. */
class AccessControlTest {
    /** The APIs that every client needs, and those that list only what it may see. */
    private static final Set<ApiKeys> UNREFUSED = Set.of(
            ApiKeys.API_VERSIONS,
            ApiKeys.SASL_AUTHENTICATE,
            ApiKeys.DESCRIBE_CLUSTER,
            ApiKeys.LIST_GROUPS,
            ApiKeys.LIST_TRANSACTIONS);

    @AutoClose
    private static TestCluster cluster;

    private static Uuid privateId;

    @BeforeAll
    static void start() throws IOException {
        Map<String, String> settings = TestCluster.withLogins("root", "ann", "nobody");
        settings.put("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
        settings.put("super.users", "User:root");
        cluster = TestCluster.ofOneNode(settings);
        Wire root = cluster.connect().logIn("root");
        privateId = root.createTopic("private", List.of(1), 1, Map.of()).topicId();
        assertThat(new GroupWire(root, "private").commit("private", 0)).isEqualTo(Errors.NONE);
        assertThat(new TransactionWire(root, "private", 60_000).add("private")).isEqualTo(Errors.NONE);
    }

    @Test
    void anOldClientLogsInWithBareTokensAndOneThatSkipsTheLoginIsClosed() throws Exception {

        try (Wire wire = cluster.connect()) {
            wire.call(new SaslHandshakeRequestData().setMechanism("PLAIN"), 0, new SaslHandshakeResponseData());
            byte[] token = "\0root\0root-secret".getBytes(UTF_8);
            wire.sendRaw(ByteBuffer.allocate(4 + token.length)
                    .putInt(token.length)
                    .put(token)
                    .array());
            assertThat(wire.receiveRaw()).isEmpty();
            assertThat(wire.call(new MetadataRequestData().setTopics(null), 12, new MetadataResponseData())
                            .topics()
                            .find("private"))
                    .isNotNull();
        }
        try (Wire early = cluster.connect();
                Wire large = cluster.connect();
                Wire impostor = cluster.connect()) {
            early.send(new MetadataRequestData(), 12);
            large.sendRaw(ByteBuffer.allocate(4).putInt(20_000).array());
            impostor.call(new SaslHandshakeRequestData().setMechanism("PLAIN"), 1, new SaslHandshakeResponseData());
            assertThat(impostor.call(
                                    new SaslAuthenticateRequestData()
                                            .setAuthBytes("root\0ann\0ann-secret".getBytes(UTF_8)),
                                    2,
                                    new SaslAuthenticateResponseData())
                            .errorCode())
                    .isEqualTo(Errors.SASL_AUTHENTICATION_FAILED.code());
            assertThat(List.of(early.isClosedByNode(), large.isClosedByNode(), impostor.isClosedByNode()))
                    .containsOnly(true);
        }
    }

    @Test
    void everyApiRefusesAUserWithNoAclOrShowsItNothing() throws Exception {
        try (Wire wire = cluster.connect().logIn("nobody")) {
            for (ApiVersionsResponseData.ApiVersion api : wire.call(
                            new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                    .apiKeys()) {
                ApiKeys key = ApiKeys.forId(api.apiKey());
                if (key == ApiKeys.SASL_HANDSHAKE) {
                    continue; // It would begin a new login.
                }
                String answer = wire.call(
                                ForbiddenRequests.of(key, privateId, api.maxVersion()),
                                api.maxVersion(),
                                key.messageType.newResponse())
                        .toString();
                if (UNREFUSED.contains(key)) {
                    assertThat(answer).doesNotContain("private");
                } else {
                    assertThat(answer).as(key.name).containsPattern("[eE]rrorCode=(29|30|31|53)\\b");
                }
            }
            assertThat(wire.call(new MetadataRequestData().setTopics(null), 12, new MetadataResponseData())
                            .topics())
                    .isEmpty();
            assertThat(wire.call(new DescribeTopicPartitionsRequestData(), 0, new DescribeTopicPartitionsResponseData())
                            .topics())
                    .isEmpty();
            MetadataRequestData byId = new MetadataRequestData()
                    .setTopics(List.of(new MetadataRequestData.MetadataRequestTopic()
                            .setName(null)
                            .setTopicId(privateId)));
            assertThat(wire.call(byId, 12, new MetadataResponseData()).toString())
                    .contains("errorCode=29")
                    .doesNotContain("private");
        }
        assertThat(cluster.connect()
                        .logIn("root")
                        .call(new MetadataRequestData().setTopics(null), 12, new MetadataResponseData())
                        .topics()
                        .find("private"))
                .isNotNull();
    }
}
