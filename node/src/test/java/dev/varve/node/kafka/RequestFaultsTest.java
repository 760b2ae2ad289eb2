package dev.varve.node.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.kafka.net.ConnectionAuthenticator;
import dev.varve.node.testing.ForbiddenRequests;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Waiting;
import dev.varve.node.testing.Wire;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What clients see of {@code varve fault fail-requests} and {@code lose-answers}. A {@link Wire}'s client id is "wire". */
class RequestFaultsTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of("faults.enable", "true"));

    private final Wire wire = CLUSTER.connect();

    @AfterEach
    void heal() throws IOException {
        ask(FaultRequest.newBuilder().setHeal(true));
    }

    @Test
    void onlyTheNextMatchingRequestsFailAndTheyWriteNothing() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        String other = CLUSTER.createTopic(1, Map.of());
        inject(Fault.Kind.FAIL_REQUESTS, next(1).setClientId("another").setError("CORRUPT_MESSAGE"));
        inject(
                Fault.Kind.FAIL_REQUESTS,
                next(2).setApi("produce").setTopic(topic).setClientId("wire").setError("19"));

        assertThat(wire.write(other, Batches.of("spared")).errorCode()).isZero();
        assertThat(wire.read(Wire.fetch(topic, 0)).errorCode()).isZero();
        assertThat(wire.write(topic, Batches.of("a")).errorCode()).isEqualTo(Errors.NOT_ENOUGH_REPLICAS.code());
        assertThat(listed())
                .hasSize(2)
                .endsWith("Node 1 answers the next Produce request for '" + topic
                        + "' from the client 'wire' with NOT_ENOUGH_REPLICAS.");
        assertThat(wire.write(topic, Batches.of("b")).errorCode()).isEqualTo(Errors.NOT_ENOUGH_REPLICAS.code());
        assertThat(wire.write(topic, Batches.of("c")).baseOffset()).isZero();
        assertThat(listed()).hasSize(1);
    }

    @Test
    void aLostAnswerIsCarriedOutAndTheAnswerBeforeItArrives() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        String other = CLUSTER.createTopic(1, Map.of());
        inject(Fault.Kind.LOSE_ANSWERS, next(1).setTopic(topic));

        wire.send(Wire.produce(other, Batches.of("answered")), 9);
        wire.send(Wire.produce(topic, Batches.of("unanswered")), 9);

        assertThat(Wire.only(wire.receive(9, new ProduceResponseData())).errorCode())
                .isZero();
        assertThat(wire.isClosedByNode()).isTrue();
        assertThat(Wire.valuesOf(CLUSTER.connect().read(Wire.fetch(topic, 0)))).isEqualTo(Map.of(0L, "unanswered"));
    }

    @Test
    void aProducerThatWantsNoAnswerLosesItsConnection() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        inject(Fault.Kind.FAIL_REQUESTS, next(1).setError("REQUEST_TIMED_OUT"));

        wire.send(Wire.produce(topic, Batches.of("a")).setAcks((short) 0), 9);

        assertThat(wire.isClosedByNode()).isTrue();
        assertThat(CLUSTER.connect().write(topic, Batches.of("b")).baseOffset()).isZero();
    }

    @Test
    void aConsumerInASessionGetsTheErrorForItsPartition() throws IOException {
        var topic = CLUSTER.createTopicOn(List.of(1), 1, Map.of());
        FetchRequestData full = Wire.fetch("", 0).setSessionEpoch(0);
        full.topics().get(0).setTopicId(topic.topicId());
        int session = wire.call(full, 13, new FetchResponseData()).sessionId();
        inject(Fault.Kind.FAIL_REQUESTS, next(1).setTopic(topic.name()).setError("offset-out-of-range"));

        FetchRequestData unchanged =
                new FetchRequestData().setSessionId(session).setSessionEpoch(1);
        assertThat(wire.call(unchanged, 13, new FetchResponseData()).errorCode())
                .isEqualTo(Errors.FETCH_SESSION_ID_NOT_FOUND.code());
        assertThat(Wire.only(wire.call(full, 13, new FetchResponseData())).errorCode())
                .isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
        assertThat(Wire.only(wire.call(full, 13, new FetchResponseData())).errorCode())
                .isZero();
    }

    @Test
    void everyApiCanFail() throws Exception {
        Uuid topicId = wire.createTopic("private", List.of(1), 1, Map.of()).topicId();

        for (var api : wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                .apiKeys()) {
            ApiKeys key = ApiKeys.forId(api.apiKey());
            if (!ConnectionAuthenticator.precedesLogin(key.id)) {
                Fault.Requests.Builder requests = next(1).setApi(key.name()).setError("REQUEST_TIMED_OUT");
                inject(
                        Fault.Kind.FAIL_REQUESTS,
                        RequestTopics.apis().contains(key) ? requests.setTopic("private") : requests);
                ApiMessage request = ForbiddenRequests.of(key, topicId, api.maxVersion());
                if (request instanceof ProduceRequestData produce) {
                    produce.topicData()
                            .forEach(topic -> topic.partitionData()
                                    .get(0)
                                    .setRecords(MemoryRecords.readableRecords(Batches.of("a"))));
                } else if (request instanceof TxnOffsetCommitRequestData commit) {
                    commit.topics().forEach(topic -> topic.setTopicId(topicId));
                }

                ApiMessage response = key.messageType.newResponse();
                assertThatCode(() -> wire.call(request, api.maxVersion(), response))
                        .as(key.name)
                        .doesNotThrowAnyException();
                assertThat(response.toString()).containsPattern("[eE]rrorCode=7\\b");
            }
        }

        assertThat(listed()).isEmpty();
    }

    @Test
    void metadataIsSparedUnlessItIsNamedAndHealingEndsTheFault() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        inject(Fault.Kind.LOSE_ANSWERS, next(5));

        assertThat(wire.call(new MetadataRequestData(), 12, new MetadataResponseData())
                        .brokers())
                .hasSize(1);
        assertThat(listed()).containsExactly("Node 1 carries out the next 5 requests, and loses the answers.");
        assertThat(ask(FaultRequest.newBuilder().setHeal(true)).getFault().getFaultsList())
                .hasSize(1);
        assertThat(wire.write(topic, Batches.of("a")).errorCode()).isZero();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "0 | Produce     | t   | 7                  | at least 1 request",
                "1 | Produse     | t   | 7                  | knows no API 'Produse'; the nearest is Produce",
                "1 | ApiVersions | t   | 7                  | need in order to connect",
                "1 | Heartbeat   | t   | 7                  | cannot pick Heartbeat requests by topic",
                "1 | Produce     | a b | 7                  | no topic named 'a b'",
                "1 | Produce     | t   | NOT_ENOUGH_REPLICA | the nearest is NOT_ENOUGH_REPLICAS",
                "1 | Produce     | t   | 0                  | knows no error '0'"
            })
    void aFaultThatCouldNeverStrikeIsRefused(int count, String api, String topic, String error, String reason)
            throws IOException {
        assertThat(ask(injection(
                                Fault.Kind.FAIL_REQUESTS,
                                next(count).setApi(api).setTopic(topic).setError(error)))
                        .getError())
                .contains(reason);
        assertThat(listed()).isEmpty();
    }

    @Test
    void theyNeedFaultsToBeEnabled() {
        FaultInjector injector = new FaultInjector(ServerConfig.of(Map.of()), new LocalReplicas());

        assertThatThrownBy(injector.handle(
                        injection(Fault.Kind.LOSE_ANSWERS, next(1)).build())::join)
                .hasMessageContaining("faults.enable=true");
        assertThat(injector.requestFaults().armed()).isEmpty();
    }

    private static Fault.Requests.Builder next(int count) {
        return Fault.Requests.newBuilder().setCount(count);
    }

    private static FaultRequest.Builder injection(Fault.Kind kind, Fault.Requests.Builder requests) {
        return FaultRequest.newBuilder()
                .setInject(Fault.newBuilder().setKind(kind).setNodeId(1).setRequests(requests));
    }

    private static void inject(Fault.Kind kind, Fault.Requests.Builder requests) throws IOException {
        assertThat(ask(injection(kind, requests)).getError()).isEmpty();
    }

    private static List<String> listed() throws IOException {
        return ask(FaultRequest.newBuilder().setList(true)).getFault().getFaultsList().stream()
                .map(FaultFormatter::sentence)
                .toList();
    }

    private static AdminResponse ask(FaultRequest.Builder request) throws IOException {
        return AdminProtocol.ask(
                new Address("127.0.0.1", CLUSTER.port(1)),
                AdminRequest.newBuilder().setFault(request).build(),
                (int) Waiting.TIMEOUT.toMillis());
    }
}
