package dev.varve.node.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.ReplicaRef;
import dev.varve.proto.metadata.Defaults;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.PartitionsChanged;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.proto.metadata.TopicCreated;
import dev.varve.proto.metadata.TopicSettingsChanged;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.Partitions;
import dev.varve.replication.replica.ReplicaSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Node 1 among 3,000 topics, each with two partitions on it and one on node 2. */
class AssignmentsTest {
    private static final int TOPICS = 3000;
    private static final ServerConfig NODE = ServerConfig.of(Map.of("node.id", "1", "log.dirs", "/data"));
    private static final MetadataImage IMAGE = manyTopics();

    private static MetadataImage manyTopics() {
        MetadataImage image = MetadataImage.EMPTY;
        for (int topic = 0; topic < TOPICS; topic++) {
            image = image.apply(create("topic-" + topic, topic).build());
        }
        return image;
    }

    private static MetadataEvent.Builder create(String name, int number) {
        return MetadataEvent.newBuilder()
                .setTopicCreated(TopicCreated.newBuilder()
                        .setTopicId(idOf(number))
                        .setName(name)
                        .addPartitions(on(1, 3L * number + 1))
                        .addPartitions(on(1, 3L * number + 2))
                        .addPartitions(on(2, 3L * number + 3)));
    }

    private static Id idOf(int topic) {
        return Protos.toProto(new UUID(1, topic));
    }

    private static PartitionAssignment on(int node, long replicaId) {
        return PartitionAssignment.newBuilder()
                .addReplicas(ReplicaAssignment.newBuilder()
                        .setReplica(ReplicaRef.newBuilder().setNodeId(node).setId(replicaId)))
                .build();
    }

    private static Optional<Partitions.Assign> deltaOf(MetadataEvent.Builder... events) {
        MetadataImage after = IMAGE;
        for (MetadataEvent.Builder event : events) {
            after = after.apply(event.build());
        }
        return Assignments.between(IMAGE, after, NODE);
    }

    private static List<String> changedIn(Partitions.Assign delta) {
        return delta.changed().stream()
                .map(assignment -> assignment.spec().name())
                .toList();
    }

    @Test
    void theFirstImageAssignsEveryLocalReplica() {
        Partitions.Assign delta =
                Assignments.between(MetadataImage.EMPTY, IMAGE, NODE).orElseThrow();

        assertThat(delta.changed()).hasSize(2 * TOPICS);
        assertThat(delta.removed()).isEmpty();
    }

    @Test
    void newSettingsOfOneTopicTouchOnlyItsPartitions() {
        Partitions.Assign delta = deltaOf(MetadataEvent.newBuilder()
                        .setTopicSettingsChanged(TopicSettingsChanged.newBuilder()
                                .setTopicId(idOf(7))
                                .putSettings("min.insync.replicas", "2")))
                .orElseThrow();

        assertThat(changedIn(delta)).containsExactly("topic-7-0", "topic-7-1");
        assertThat(delta.changed()).allMatch(assignment -> assignment.config().minInSync() == 2);
        assertThat(delta.removed()).isEmpty();
    }

    @Test
    void movesTouchOnlyThePartitionsThatMove() {
        Partitions.Assign delta = deltaOf(MetadataEvent.newBuilder()
                        .setPartitionsChanged(PartitionsChanged.newBuilder()
                                .setTopicId(idOf(7))
                                .putPartitions(0, on(2, 10_000))
                                .putPartitions(2, on(1, 10_001))))
                .orElseThrow();

        assertThat(changedIn(delta)).containsExactly("topic-7-2");
        assertThat(delta.removed()).extracting(ReplicaSpec::name).containsExactly("topic-7-0");
    }

    @Test
    void aTopicThatIsDeletedAndCreatedAgainHasItsOldReplicasRemoved() {
        Partitions.Assign delta = deltaOf(
                        MetadataEvent.newBuilder().setTopicDeleted(idOf(7)), create("topic-7", TOPICS))
                .orElseThrow();

        assertThat(changedIn(delta)).containsExactly("topic-7-0", "topic-7-1");
        assertThat(delta.removed()).extracting(spec -> spec.self().id()).containsExactly(22L, 23L);
        assertThat(delta.wasIssued().test(22)).isTrue();
        assertThat(delta.wasIssued().test(3L * TOPICS + 4)).isFalse();
    }

    @Test
    void newClusterDefaultsTouchEveryPartition() {
        Partitions.Assign delta = deltaOf(MetadataEvent.newBuilder()
                        .setDefaultsChanged(Defaults.newBuilder().setVersion(1)))
                .orElseThrow();

        assertThat(delta.changed()).hasSize(2 * TOPICS);
        assertThat(delta.removed()).isEmpty();
    }

    @Test
    void aSnapshotOrAnUnrelatedEventTouchesNothing() {
        assertThat(deltaOf(MetadataEvent.newBuilder().setProducerIdsIssued(1000)))
                .isEmpty();
        assertThat(deltaOf(
                        IMAGE.snapshot().stream().map(MetadataEvent::toBuilder).toArray(MetadataEvent.Builder[]::new)))
                .isEmpty();
    }
}
