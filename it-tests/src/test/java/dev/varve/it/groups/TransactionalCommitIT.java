package dev.varve.it.groups;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.SharedCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Java consumers of the consumer protocol that commit their offsets inside transactions. */
@ExtendWith(SharedCluster.class)
class TransactionalCommitIT {
    private static final String NAME = "handed-over";
    private static final Duration POLL = Duration.ofMillis(10);

    @Test
    void aPartitionsNewOwnerWaitsForTheOldOwnersTransactionAndTheOldOwnerIsThenFenced(Cluster cluster)
            throws Exception {
        cluster.createTopic(NAME, 2, Map.of());
        Map<String, Object> settings =
                Map.of("group.id", NAME, "group.protocol", "consumer", "enable.auto.commit", false);
        try (var input = cluster.producer(Map.of());
                var transactions = cluster.producer(Map.of("transactional.id", NAME));
                var first = cluster.consumer(settings);
                var second = cluster.consumer(settings)) {
            writeToBoth(input, "before");
            first.subscribe(List.of(NAME));
            transactions.initTransactions();
            transactions.beginTransaction();
            Map<TopicPartition, OffsetAndMetadata> offsets = read(first, "before", "before");
            ConsumerGroupMetadata beforeRebalance = first.groupMetadata();
            transactions.sendOffsetsToTransaction(offsets, beforeRebalance);

            second.subscribe(List.of(NAME));
            eventually().until(() -> {
                assertThat(first.poll(POLL)).isEmpty();
                assertThat(second.poll(POLL)).isEmpty();
                return second.assignment().size() == 1
                        && first.groupMetadata().generationId() > beforeRebalance.generationId();
            });
            TopicPartition moved = second.assignment().iterator().next();
            TopicPartition kept = new TopicPartition(NAME, 1 - moved.partition());
            assertThatThrownBy(() -> second.position(moved, Duration.ofMillis(200)))
                    .isInstanceOf(TimeoutException.class);
            transactions.commitTransaction();

            writeToBoth(input, "after");
            Map<TopicPartition, OffsetAndMetadata> ofMoved = read(second, "after");
            Map<TopicPartition, OffsetAndMetadata> ofKept = read(first, "after");
            transactions.beginTransaction();
            assertThatThrownBy(() -> transactions.sendOffsetsToTransaction(ofMoved, beforeRebalance))
                    .isInstanceOf(CommitFailedException.class);
            transactions.abortTransaction();

            // The old epoch is still good for a partition that the member has owned all along.
            transactions.beginTransaction();
            transactions.sendOffsetsToTransaction(ofKept, beforeRebalance);
            transactions.commitTransaction();
            assertThat(committed(first, kept, moved)).containsExactly(2L, 1L);

            transactions.beginTransaction();
            transactions.sendOffsetsToTransaction(ofMoved, second.groupMetadata());
            transactions.commitTransaction();
            assertThat(committed(first, kept, moved)).containsExactly(2L, 2L);
        }
    }

    private static void writeToBoth(KafkaProducer<String, String> producer, String value) throws Exception {
        for (int partition = 0; partition < 2; partition++) {
            producer.send(new ProducerRecord<>(NAME, partition, null, value)).get();
        }
    }

    /** Returns the offsets to commit. */
    private static Map<TopicPartition, OffsetAndMetadata> read(
            KafkaConsumer<String, String> consumer, String... expected) {
        List<String> values = new ArrayList<>();
        Map<TopicPartition, OffsetAndMetadata> next = new HashMap<>();
        eventually().until(() -> {
            ConsumerRecords<String, String> records = consumer.poll(POLL);
            records.forEach(record -> values.add(record.value()));
            next.putAll(records.nextOffsets());
            return values.size() >= expected.length;
        });
        assertThat(values).containsExactly(expected);
        return next;
    }

    private static List<Long> committed(KafkaConsumer<String, String> consumer, TopicPartition... partitions) {
        Map<TopicPartition, OffsetAndMetadata> offsets = consumer.committed(Set.of(partitions));
        return Stream.of(partitions)
                .map(partition -> requireNonNull(offsets.get(partition)).offset())
                .toList();
    }
}
