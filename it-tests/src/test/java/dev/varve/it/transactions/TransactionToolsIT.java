package dev.varve.it.transactions;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Tool;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** An operator finds an open transaction and ends it, with Varve's commands and with Kafka's. */
@ExtendWith(SharedCluster.class)
class TransactionToolsIT {
    private final Cluster cluster;

    TransactionToolsIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @Test
    void varveNamesTheTransactionThatHoldsAPartitionAndAbortsIt() throws Exception {
        try (var producer = commitOneAndOpenAnother("invoices")) {
            JsonNode stable =
                    Tool.partition(cluster.node(2), 0, "explain", "invoices").get("stable");
            assertThat(stable.get("offset").asInt()).isEqualTo(2);
            assertThat(stable.get("transactionalId").asText()).isEqualTo("invoices");
            assertThat(cluster.varve("", "transaction", "list").output()).containsPattern("invoices +Ongoing ");
            assertThat(cluster.varve("", "transaction", "describe", "invoices").output())
                    .contains("Partitions: invoices-0, invoices-1");
            eventually()
                    .untilAsserted(() -> assertThat(cluster.leaderOf("invoices")
                                    .http()
                                    .get("/metrics")
                                    .text())
                            .containsPattern("varve_stable_offset_lag_records\\{topic=\"invoices\"} [12]"));

            cluster.varve("", "transaction", "abort", "invoices").lines();

            assertThatThrownBy(producer::commitTransaction)
                    .isInstanceOfAny(ProducerFencedException.class, InvalidProducerEpochException.class);
        }
        cluster.varve("", "transaction", "abort", "invoices").assertRefused("has no transaction open");
        cluster.varve("", "transaction", "describe", "invoice").assertRefused("does not exist");
        cluster.write("invoices", List.of("after"), Map.of());
        assertThat(cluster.varve(
                                "",
                                "consume",
                                "invoices",
                                "--partition",
                                0,
                                "--from-beginning",
                                "--max-messages",
                                2,
                                "--isolation-level",
                                "read_committed")
                        .lines())
                .containsExactly("committed", "after");

        Path replica = cluster.leaderOf("invoices").data.resolve("invoices-0");
        assertThat(Commands.varve("dump", replica).lines())
                .filteredOn(line -> line.contains("ABORTED"))
                .hasSize(1);
        assertThat(Commands.varve("verify", replica).status()).isZero();
    }

    @Test
    void kafkasToolsListDescribeAndAbortATransactionAndReadItsFiles() throws Exception {
        try (var producer = commitOneAndOpenAnother("refunds")) {
            assertThat(transactions("list")).containsPattern("refunds\\s.*Ongoing");
            assertThat(transactions("describe", "--transactional-id", "refunds"))
                    .contains("refunds-0", "refunds-1");
            assertThat(transactions("describe-producers", "--topic", "refunds", "--partition", 0))
                    .containsPattern("\\s2\\s*$");
            assertThat(transactions("find-hanging", "--topic", "refunds", "--max-transaction-timeout", 0)
                            .lines())
                    .hasSize(1);

            transactions("abort", "--topic", "refunds", "--partition", 0, "--start-offset", 2);

            eventually()
                    .until(() -> transactions("describe", "--transactional-id", "refunds")
                            .contains("CompleteAbort"));
            assertThatThrownBy(producer::commitTransaction).isInstanceOf(KafkaException.class);
        }
        Server leader = cluster.leaderOf("refunds");
        assertThat(dump(leader.files("refunds-0", ".txnindex").get(0)))
                .contains("firstOffset: 2 lastOffset: 3 lastStableOffset: 4");
        assertThat(dump(leader.files("refunds-0", ".log").get(0), "--print-data-log"))
                .contains("endTxnMarker: COMMIT", "endTxnMarker: ABORT")
                .doesNotContain("isvalid: false");
        String state = "__transaction_state-" + Math.abs("refunds".hashCode() % 3);
        eventually()
                .untilAsserted(() -> assertThat(dump(leader.files(state, ".log").get(0), "--transaction-log-decoder"))
                        .contains("\"transactionalId\":\"refunds\"", "\"topic\":\"refunds\""));
    }

    private KafkaProducer<String, String> commitOneAndOpenAnother(String name) throws Exception {
        cluster.createTopic(name, 2, Map.of());
        var producer = cluster.producer(Map.of("transactional.id", name));
        producer.initTransactions();
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, 0, null, "committed")).get();
        producer.commitTransaction();
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(name, 0, null, "open")).get();
        producer.send(new ProducerRecord<>(name, 1, null, "open")).get();
        return producer;
    }

    private String transactions(Object... arguments) {
        return String.join(
                "\n",
                Commands.kafkaTool(
                                "TransactionsCommand",
                                Stream.concat(
                                                Stream.of("--bootstrap-server", cluster.bootstrap()),
                                                Stream.of(arguments))
                                        .toArray())
                        .lines());
    }

    private static String dump(Path file, Object... options) {
        Processes.Result dumped = Commands.kafkaTool(
                "DumpLogSegments",
                Stream.concat(Stream.of("--files", file), Stream.of(options)).toArray());
        assertThat(dumped.errors()).isEmpty();
        return dumped.output();
    }
}
