package dev.varve.it.groups;

import static dev.varve.node.testing.Waiting.eventually;

import dev.varve.it.harness.Cluster;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Kafka's Java consumer, with either protocol, on a thread of its own. */
final class JavaMember implements Member, ConsumerRebalanceListener {
    private final Ownership ownership;
    private final Thread thread;
    private volatile GroupMembershipOperation ending;

    JavaMember(Cluster cluster, String protocol, Ownership ownership) {
        this.ownership = ownership;
        Map<String, Object> settings =
                new HashMap<>(Map.of("group.id", "g", "group.protocol", protocol, "enable.auto.commit", false));
        if (protocol.equals("classic")) {
            settings.putAll(Map.of(
                    "heartbeat.interval.ms",
                    200,
                    "partition.assignment.strategy",
                    CooperativeStickyAssignor.class.getName()));
        }
        thread = new Thread(
                () -> consume(cluster.consumer(settings)), "a Java consumer of the " + protocol + " protocol");
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((ended, cause) -> ownership.violations.add(this + " has failed: " + cause));
        thread.start();
    }

    private void consume(KafkaConsumer<String, String> consumer) {
        consumer.subscribe(List.of("orders"), this);
        while (ending == null) {
            var records = consumer.poll(Duration.ofMillis(50));
            records.forEach(record -> ownership.read.add(record.value()));
            if (!records.isEmpty()) {
                consumer.commitAsync();
            }
        }
        ownership.ended(this);
        consumer.close(CloseOptions.groupMembershipOperation(ending));
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        if (ending == null) {
            ownership.assigned(
                    this, partitions.stream().map(TopicPartition::partition).toList());
        }
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
        ownership.revoked(
                this, partitions.stream().map(TopicPartition::partition).toList());
    }

    @Override
    public void leave() {
        end(GroupMembershipOperation.LEAVE_GROUP);
    }

    @Override
    public void crash() {
        end(GroupMembershipOperation.REMAIN_IN_GROUP);
    }

    private void end(GroupMembershipOperation how) {
        ending = how;
        eventually().until(() -> !thread.isAlive());
    }

    @Override
    public String toString() {
        return thread.getName();
    }
}
