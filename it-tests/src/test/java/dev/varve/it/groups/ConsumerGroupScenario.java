package dev.varve.it.groups;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Scenario;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * A classic group is converted online, as in a rolling restart. Then members join, leave and crash, the topic grows and
 * the coordinator is killed, under a steady input. No partition may have two owners, and no record may be skipped.
 */
public final class ConsumerGroupScenario {
    private static final int RECORDS_PER_STEP = 20;

    private final Cluster cluster;
    private final Ownership ownership = new Ownership();
    private final List<Member> members = new ArrayList<>();
    private int partitions = 6;
    private int written;

    ConsumerGroupScenario(Cluster cluster) {
        this.cluster = cluster;
        cluster.nodes.forEach(node -> node.settings.putAll(Map.of(
                "group.initial.rebalance.delay.ms",
                0,
                "offsets.topic.num.partitions",
                1,
                "group.consumer.heartbeat.interval.ms",
                200,
                "group.consumer.assignment.interval.ms",
                100,
                "group.consumer.session.timeout.ms",
                8000)));
    }

    /** {@code it-tests/consumer-groups}. The arguments are the number of rounds and a Python interpreter. */
    public static void main(String[] arguments) throws IOException {
        Scenario.runAndExit("groups", (cluster, directory) -> {
            ConsumerGroupScenario scenario = new ConsumerGroupScenario(cluster);
            scenario.convert();
            for (int round = 0; round < Integer.parseInt(arguments[0]); round++) {
                scenario.joinLeaveCrashAndGrow(() -> new LibrdkafkaMember(
                        Path.of(arguments[1]), cluster, directory.resolve("librdkafka.log"), scenario.ownership));
                scenario.loseTheCoordinator();
                cluster.start().awaitInSync("__consumer_offsets", 3);
                scenario.joinLeaveCrashAndGrow(scenario::newJavaMember);
            }
            scenario.finish();
            return "partitions were assigned %d times, never twice at once, and all %d records were read"
                    .formatted(scenario.ownership.assignments(), scenario.written);
        });
    }

    Member newJavaMember() {
        return new JavaMember(cluster, "consumer", ownership);
    }

    void convert() throws Exception {
        cluster.start().createTopic("orders", partitions, Map.of());
        members.addAll(
                List.of(new JavaMember(cluster, "classic", ownership), new JavaMember(cluster, "classic", ownership)));
        settle();
        for (int restart = 0; restart < 2; restart++) {
            members.remove(0).leave();
            members.add(newJavaMember());
            settle();
        }
    }

    /** It ends with one more member. */
    void joinLeaveCrashAndGrow(Callable<Member> newMember) throws Exception {
        for (int joins = 0; joins < 3; joins++) {
            members.add(newMember.call());
        }
        cluster.admin()
                .createPartitions(Map.of("orders", NewPartitions.increaseTo(partitions + 1)))
                .all()
                .get();
        partitions++;
        settle();
        members.remove(members.size() - 1).leave();
        members.remove(members.size() - 1).crash();
        settle();
    }

    /** A process is killed, and a node in this JVM stops. */
    void loseTheCoordinator() throws Exception {
        int assignments = ownership.assignments();
        cluster.leaderOf("__consumer_offsets").discard().join();
        settle();
        assertThat(ownership.assignments())
                .as("assignments, after a failover that should cause none")
                .isEqualTo(assignments);
    }

    /** Writes until the members have their shares, and then waits until they have read it all. */
    private void settle() {
        int atLeast = written + RECORDS_PER_STEP;
        try (var producer = cluster.producer(Map.of())) {
            eventually().pollInterval(Duration.ofMillis(30)).until(() -> {
                var unused = producer.send(
                        new ProducerRecord<>("orders", written % partitions, null, Integer.toString(written)));
                return ++written >= atLeast
                        && (ownership.isSharedEvenly(partitions, members) || !ownership.violations.isEmpty());
            });
        }
        assertThat(ownership.violations).isEmpty();
        eventually()
                .untilAsserted(() ->
                        assertThat(ownership.read.size()).as("records read").isEqualTo(written));
    }

    void finish() {
        members.forEach(Member::leave);
        assertThat(ownership.violations).isEmpty();
    }
}
