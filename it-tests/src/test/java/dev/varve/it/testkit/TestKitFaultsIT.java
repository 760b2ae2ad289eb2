package dev.varve.it.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.testkit.Requests;
import dev.varve.testkit.VarveCluster;
import dev.varve.testkit.VarveNode;
import dev.varve.testkit.WithVarve;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each fault of the kit's API, on three nodes that all the tests share. */
@Tag("soak")
@WithVarve(nodes = 3, settings = "disk.timeout.ms=5000")
class TestKitFaultsIT {
    private final VarveCluster cluster;
    private final String topic = "topic-" + UUID.randomUUID();

    TestKitFaultsIT(VarveCluster cluster) {
        this.cluster = cluster;
    }

    @BeforeEach
    void createTopic() throws Exception {
        cluster.awaitHealthy();
        cluster.createTopic(topic, 1, Map.of("message.timestamp.type", "LogAppendTime"));
        write();
    }

    private RecordMetadata write() throws Exception {
        try (var producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", cluster.bootstrapServers()),
                new StringSerializer(),
                new StringSerializer())) {
            return producer.send(new ProducerRecord<>(topic, "value")).get();
        }
    }

    static Stream<Named<Consumer<VarveNode>>> faultsThatDeposeALeader() {
        return Stream.of(
                Named.of("kill", VarveNode::kill),
                Named.of("pause", VarveNode::pause),
                Named.of("power cut", VarveNode::powerCut),
                Named.of("fail disk", VarveNode::failDisk),
                Named.of("fill disk", VarveNode::fillDisk),
                Named.of("cut", node -> node.traffic().cut()),
                Named.of("delay", node -> node.traffic().oneWay().delay(Duration.ofSeconds(3))));
    }

    @ParameterizedTest
    @MethodSource("faultsThatDeposeALeader")
    void anotherNodeTakesOverAndTheFormerLeaderCatchesUp(Consumer<VarveNode> fault) throws Exception {
        VarveNode former = cluster.leaderOf(topic, 0);
        List<VarveNode> followers = cluster.followersOf(topic, 0);

        fault.accept(former);

        assertThat(cluster.faults()).isNotEmpty();
        assertThat(cluster.awaitNewLeader(topic, 0, former)).isIn(followers);
        assertThat(cluster.history()).contains(topic + "-0");
        cluster.heal();
        assertThat(write().offset()).isOne();
        cluster.awaitEndOffset(topic, 0, 2);
        cluster.awaitHealthy();
    }

    @Test
    void theCoordinatorsAndTheControllerAreFoundAgainAfterAKill() throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", cluster.bootstrapServers()))) {
            admin.alterConsumerGroupOffsets("billing", Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(1)))
                    .all()
                    .get();
            assertThat(admin.describeConsumerGroups(List.of("billing"))
                            .all()
                            .get()
                            .get("billing")
                            .coordinator()
                            .id())
                    .isEqualTo(cluster.coordinatorOf("billing").id());
        }
        cluster.transactionCoordinatorOf("payments");
        VarveNode killed = cluster.coordinatorOf("billing");

        killed.kill();

        assertThat(List.of(
                        cluster.coordinatorOf("billing"),
                        cluster.transactionCoordinatorOf("payments"),
                        cluster.controller()))
                .doesNotContain(killed);
        cluster.awaitGroupOffset("billing", topic, 0, 1);
        assertThatThrownBy(killed::failDisk).hasMessage(killed + " is down");
    }

    @Test
    void damageIsRepaired() throws Exception {
        VarveNode follower = cluster.followersOf(topic, 0).get(0);
        cluster.awaitHealthy();

        follower.corrupt(topic, 0, 0);
        cluster.await(
                "the scrub finds it", () -> follower.log().contains("other replicas will be asked for offsets 0 to 0"));
        cluster.awaitHealthy();
        follower.crash(topic, 0);
        cluster.await(
                "the replica is reopened", () -> follower.log().contains(topic + "-0: this node's replica is back"));
        follower.wipe();
        cluster.awaitHealthy();

        assertThat(cluster.directory()
                        .resolve("node-" + follower.id() + "/data/" + topic + "-0/00000000000000000000.log"))
                .isNotEmptyFile();
    }

    @Test
    void anAcknowledgedRecordSurvivesAPowerCutOfAllNodes() throws Exception {
        cluster.powerCut();
        assertThat(cluster.faults()).hasSize(3).allMatch(fault -> fault.endsWith("is down."));
        cluster.heal();

        assertThat(write().offset()).isOne();
    }

    @Test
    void lastingFaultsAreListedAndEndWithARestart() throws Exception {
        VarveNode leader = cluster.leaderOf(topic, 0);
        leader.skew(Duration.ofHours(1));
        leader.failRequests(Requests.next(2).ofApi("Produce").forTopic(topic), "NOT_ENOUGH_REPLICAS");
        assertThat(write().timestamp()).isGreaterThan(System.currentTimeMillis() + 1_800_000);
        cluster.awaitRequestFaults();

        leader.slowDisk(Duration.ofMillis(5));
        leader.delayAnswers(Duration.ofMinutes(5));
        leader.dropAnswers(1);
        leader.trafficWith(cluster.followersOf(topic, 0).get(0)).oneWay().drop(0.5);

        cluster.createTopic(topic + "-spared", 1);
        assertThat(String.join("\n", cluster.faults()))
                .hasLineCount(5)
                .contains("ahead", "5ms longer", "are delayed by", "100% of the answers", "50% of the replication");
        leader.restart();
        assertThat(cluster.faults()).isEmpty();
    }
}
