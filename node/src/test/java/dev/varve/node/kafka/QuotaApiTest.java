package dev.varve.node.kafka;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.quota.ClientThrottle;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each test has a user of its own, and so its own quota. */
class QuotaApiTest {

    @AutoClose
    private static final TestCluster CLUSTER =
            TestCluster.ofOneNode(TestCluster.withLogins("root", "ann", "bob", "carl", "dora", "fay", "gus", "hal"));

    private static AlterClientQuotasResponseData.EntryData alter(String type, String name, String key, double value)
            throws IOException {
        var entry = new AlterClientQuotasRequestData.EntryData()
                .setEntity(List.of(new AlterClientQuotasRequestData.EntityData()
                        .setEntityType(type)
                        .setEntityName(name)))
                .setOps(List.of(
                        new AlterClientQuotasRequestData.OpData().setKey(key).setValue(value)));
        return CLUSTER.connect()
                .logIn("root")
                .call(
                        new AlterClientQuotasRequestData().setEntries(List.of(entry)),
                        1,
                        new AlterClientQuotasResponseData())
                .entries()
                .get(0);
    }

    /** Returns its topic. */
    private static String limit(String user, String key, double value) throws IOException {
        CLUSTER.connect().logIn("root").createTopic(user, List.of(1), 1, Map.of());
        assertThat(alter("user", user, key, value).errorCode()).isZero();
        return user;
    }

    private static ProduceResponseData write(Wire wire, String topic, int bytes) throws IOException {
        return wire.call(Wire.produce(topic, Batches.of("x".repeat(bytes))), 9, new ProduceResponseData());
    }

    @Test
    void theNodeKeepsThePauseForAClientThatIgnoresIt() throws Exception {
        String topic = limit("ann", "producer_byte_rate", 10_000);
        Wire wire = CLUSTER.connect().logIn("ann");
        long beganNanos = System.nanoTime();

        wire.send(Wire.produce(topic, Batches.of("x".repeat(15_000))), 9);
        wire.send(Wire.produce(topic, Batches.of("next")), 9);

        assertThat(wire.receive(9, new ProduceResponseData()).throttleTimeMs()).isLessThan(600);
        assertThat(Wire.only(wire.receive(9, new ProduceResponseData())).baseOffset())
                .isEqualTo(1);
        assertThat(NANOSECONDS.toMillis(System.nanoTime() - beganNanos)).isGreaterThanOrEqualTo(500);
    }

    @Test
    void aBatchLargerThanTheQuotaPassesAndANewConnectionDoesNotEscapeItsDebt() throws Exception {
        String topic = limit("bob", "producer_byte_rate", 100);

        ProduceResponseData first = write(CLUSTER.connect().logIn("bob"), topic, 500_000);
        ProduceResponseData second = write(CLUSTER.connect().logIn("bob"), topic, 1);

        assertThat(Wire.only(first).errorCode()).isZero();
        assertThat(Wire.only(second).errorCode()).isEqualTo(Errors.REQUEST_TIMED_OUT.code());
        assertThat(second.throttleTimeMs()).isBetween(1, ClientThrottle.MAX_DELAY_MS + 1);
        assertThat(Wire.only(write(CLUSTER.connect().logIn("root"), topic, 1)).baseOffset())
                .as("nothing was written")
                .isEqualTo(1);
    }

    @Test
    void aWriteThatFollowsARefusedOneIsNotWrittenBeforeItsRetry() throws Exception {
        String topic = limit("fay", "producer_byte_rate", 1000);
        write(CLUSTER.connect().logIn("fay"), topic, 19_000);
        Wire wire = CLUSTER.connect().logIn("fay");

        wire.send(Wire.produce(topic, Batches.of("refused")), 9);
        wire.send(Wire.produce(topic, Batches.of("behind it")), 9);

        assertThat(Wire.only(wire.receive(9, new ProduceResponseData())).errorCode())
                .isEqualTo(Errors.REQUEST_TIMED_OUT.code());
        assertThat(wire.isClosedByNode()).isTrue();
        assertThat(Wire.only(write(CLUSTER.connect().logIn("fay"), topic, 1)).baseOffset())
                .isEqualTo(1);
    }

    @Test
    void aWriteWithNoAcknowledgementWaitsOutADeepDebtEvenIfItsProducerHasGone() throws Exception {
        String topic = limit("gus", "producer_byte_rate", 100);
        write(CLUSTER.connect().logIn("gus"), topic, 500_000);
        Wire root = CLUSTER.connect().logIn("root");

        try (Wire wire = CLUSTER.connect().logIn("gus")) {
            wire.send(Wire.produce(topic, Batches.of("late")).setAcks((short) 0), 9);
        }
        write(root, topic, 1);
        alter("user", "gus", "producer_byte_rate", 1e9);

        eventually()
                .untilAsserted(() -> assertThat(
                                Wire.valuesOf(Wire.only(root.call(Wire.fetch(topic, 1), 12, new FetchResponseData()))))
                        .containsEntry(2L, "late"));
    }

    @Test
    void aNewConnectionDoesNotEscapeADebtOfRequestTime() throws Exception {
        String topic = limit("hal", "request_percentage", 1e-9);
        write(CLUSTER.connect().logIn("hal"), topic, 1);
        Wire again = CLUSTER.connect().logIn("hal");

        again.send(Wire.produce(topic, Batches.of("waits")), 9);
        write(CLUSTER.connect().logIn("root"), topic, 1);
        alter("user", "hal", "request_percentage", 100);

        assertThat(Wire.only(again.receive(9, new ProduceResponseData())).baseOffset())
                .isEqualTo(2);
    }

    @Test
    void aConsumerGetsItsQuotaInSmallPartsAndInDeepDebtNothingButItsSession() throws Exception {
        String topic = limit("carl", "consumer_byte_rate", 100);
        Wire root = CLUSTER.connect().logIn("root");
        write(root, topic, 300_000);
        write(root, topic, 10);

        FetchResponseData first =
                CLUSTER.connect().logIn("carl").call(Wire.fetch(topic, 0), 12, new FetchResponseData());
        FetchResponseData second = CLUSTER.connect()
                .logIn("carl")
                .call(Wire.fetch(topic, 1).setSessionEpoch(0).setMaxWaitMs(600_000), 12, new FetchResponseData());

        assertThat(Wire.valuesOf(Wire.only(first))).containsOnlyKeys(0L);
        assertThat(first.throttleTimeMs()).isPositive();
        assertThat(Wire.valuesOf(Wire.only(second))).isEmpty();
        assertThat(second.sessionId()).isNotZero();
        assertThat(second.throttleTimeMs()).isPositive();
    }

    @Test
    void anyRequestCountsTowardsTheShareOfTimeAndAQuotaSurvivesARestart() throws Exception {
        limit("dora", "request_percentage", 1e-9);
        CLUSTER.restart(1);

        assertThat(CLUSTER.connect()
                        .logIn("dora")
                        .call(new MetadataRequestData(), 12, new MetadataResponseData())
                        .throttleTimeMs())
                .isPositive();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            user      | eve      | controller_mutation_rate | 1        | Varve has no quota 'controller_mutation_rate'
            ip        | 10.0.0.1 | connection_creation_rate | 1        | and not for 'ip'
            user      | eve      | producer_byte_rate       | 0        | must be a number above 0
            user      | eve      | request_percentage       | NaN      | must be a number above 0
            user      | eve      | request_percentage       | Infinity | must be a number above 0
            client-id | eve      | consumer_byte_rate       | 1.5      | must be a whole number of bytes
            client-id | ''       | consumer_byte_rate       | 1        | may not be empty
            """)
    void aQuotaThatCannotWorkIsRefusedByName(String type, String name, String key, double value, String reason)
            throws Exception {
        AlterClientQuotasResponseData.EntryData answer = alter(type, name, key, value);

        assertThat(answer.errorCode()).isEqualTo(Errors.INVALID_REQUEST.code());
        assertThat(answer.errorMessage()).contains(reason);
        assertThat(CLUSTER.connect()
                        .logIn("root")
                        .call(new DescribeClientQuotasRequestData(), 1, new DescribeClientQuotasResponseData())
                        .toString())
                .doesNotContain("eve");
    }
}
