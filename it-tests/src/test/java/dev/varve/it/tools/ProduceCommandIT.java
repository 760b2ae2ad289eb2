package dev.varve.it.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What {@code varve produce} makes of its input. */
@ExtendWith(SharedCluster.class)
class ProduceCommandIT {
    @Test
    void linesKeepTheirBytesAndAFailureSaysHowManyWereWritten(Cluster cluster) throws Exception {
        cluster.createTopic("produce-lines", 1, Map.of());

        cluster.varve("\uFEFFa:1\r\nb:2\nno key\nc:3\n", "produce", "produce-lines", "--key-separator", ":")
                .assertRefused("line 3 has no key separator ':' (2 other lines acknowledged)");

        assertThat(cluster.readAll("produce-lines", 0))
                .extracting(record -> record.key() + "=" + record.value())
                .containsExactly("\uFEFFa=1", "b=2");
    }

    @Test
    void everyPartOfARecordSurvivesAPipeOfJson(Cluster cluster) throws Exception {
        cluster.createTopic("json-from", 2, Map.of("retention.ms", "-1"));
        cluster.createTopic("json-to", 2, Map.of("retention.ms", "-1"));
        byte[] binary = {(byte) 0xff, 0, '\n'};
        List<Header> headers = List.of(
                new RecordHeader("z", binary),
                new RecordHeader("é\n", null),
                new RecordHeader("z", new byte[0]),
                new RecordHeader("", bytes("null")));
        try (var producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", cluster.bootstrap()),
                new ByteArraySerializer(),
                new ByteArraySerializer())) {
            for (var record : List.<ProducerRecord<byte[], byte[]>>of(
                    new ProducerRecord<>("json-from", 1, 5L, null, bytes("\uFEFF\"\\\r\n\0😀"), headers),
                    new ProducerRecord<>("json-from", 1, 0L, bytes("gone"), null, List.of()),
                    new ProducerRecord<>("json-from", 1, 9L, new byte[0], new byte[0]),
                    new ProducerRecord<>("json-from", 0, 7L, binary, binary),
                    new ProducerRecord<>("json-from", 0, 8L, bytes("gone"), bytes("null")))) {
                producer.send(record).get();
            }
        }

        // The lines of consume, which would need a process, differ from dump's only in naming the partition.
        StringBuilder lines = new StringBuilder("\uFEFF");
        for (int partition = 0; partition < 2; partition++) {
            for (String line : dump(cluster, "json-from", partition)) {
                lines.append("{\"partition\":%d,%s\r\n\r\n".formatted(partition, line.substring(1)));
            }
        }
        cluster.varve(lines.toString(), "produce", "json-to", "--json").lines();

        assertThat(dump(cluster, "json-to", 0)).hasSize(2).isEqualTo(dump(cluster, "json-from", 0));
        assertThat(dump(cluster, "json-to", 1)).hasSize(3).isEqualTo(dump(cluster, "json-from", 1));
    }

    @Test
    void aPartitionThatTheTopicLacksIsRefusedUnlessAFlagChoosesAnother(Cluster cluster) throws Exception {
        cluster.createTopic("json-narrow", 1, Map.of());
        String line = "{\"partition\":1,\"value\":\"v\"}";

        cluster.varve("\n" + line, "produce", "json-narrow", "--json")
                .assertRefused("line 2 is for partition 1, and json-narrow has only 1 partition");
        cluster.varve(line, "produce", "json-narrow", "--json", "--key-separator", ":")
                .assertRefused("--key-separator has no use");
        cluster.varve(line, "produce", "json-narrow", "--json", "--repartition").lines();
        cluster.varve(line, "produce", "json-narrow", "--json", "--partition", 0)
                .lines();

        assertThat(cluster.values("json-narrow")).containsExactly("v", "v");
    }

    /** From the leader's files, which have every acknowledged record. */
    private static List<String> dump(Cluster cluster, String topic, int partition) throws Exception {
        Server leader =
                cluster.node(cluster.partitions(topic).get(partition).leader().id());
        return Commands.varve(
                        "dump",
                        leader.data.resolve(topic + "-" + partition),
                        "--records",
                        "--include-uncommitted",
                        "--json")
                .lines();
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
