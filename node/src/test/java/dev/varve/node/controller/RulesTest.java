package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.Protos;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RulesTest {
    private MetadataImage image = MetadataImage.EMPTY;
    private final Set<Integer> live = new HashSet<>();
    private final List<MetadataEvent> history = new ArrayList<>();

    @Test
    void spreadsLeadersAndReplicasOfATopicEvenly() {
        for (int nodes = 1; nodes <= 7; nodes++) {
            for (int replicas = 1; replicas <= nodes; replicas++) {
                for (int partitions = 1; partitions <= 30; partitions++) {
                    image = MetadataImage.EMPTY;
                    register(nodes);
                    run(create("t", partitions, replicas));

                    String shape = "%d partitions of %d on %d nodes".formatted(partitions, replicas, nodes);
                    assertThat(unevenness(assigned -> assigned.subList(0, 1)))
                            .as(shape)
                            .isLessThanOrEqualTo(1);
                    assertThat(unevenness(assigned -> assigned)).as(shape).isLessThanOrEqualTo(1);
                    assertThat(placements())
                            .allSatisfy(assigned -> assertThat(assigned).doesNotHaveDuplicates());
                }
            }
        }
    }

    @Test
    void spreadsManySmallTopicsEvenlyToo() {
        register(5);
        IntStream.range(0, 40).forEach(i -> run(create("t" + i, 1, 3)));

        assertThat(unevenness(assigned -> assigned.subList(0, 1))).isZero();
        assertThat(unevenness(assigned -> assigned)).isLessThanOrEqualTo(1);
    }

    @Test
    void aNodesPartitionsFailOverToDifferentNodes() {
        register(3);
        run(create("t", 12, 3));

        assertThat(placements().stream().filter(nodes -> nodes.get(0) == 1).map(nodes -> nodes.get(1)))
                .containsExactlyInAnyOrder(2, 2, 3, 3);
    }

    @Test
    void aNodeThatIsDownCountsForTheDefaultAndLeadsNothing() {
        register(3);
        live.remove(1);
        run(create("t", 6, -1));

        assertThat(placements())
                .allSatisfy(nodes -> assertThat(nodes).hasSize(3).first().isNotEqualTo(1));
    }

    @Test
    void bindsEachReplicaToAnIdThatIsNeverUsedAgainAndToTheEmptiestDirectory() {
        register(1);
        ControllerCommand.Builder first = create("t", 4, 1);
        run(first);
        run(ControllerCommand.newBuilder().setDeleteTopic(first.getCreateTopic().getTopicId()));
        image = fold(image.snapshot());
        run(create("t", 4, 1));

        List<ReplicaAssignment> replicas = image.topic("t").orElseThrow().partitions().stream()
                .map(partition -> partition.getReplicas(0))
                .toList();
        assertThat(replicas).extracting(replica -> replica.getReplica().getId()).containsExactly(5L, 6L, 7L, 8L);
        assertThat(replicas)
                .extracting(replica -> replica.getDirectoryId().getLow())
                .containsExactly(1L, 2L, 1L, 2L);
    }

    @Test
    void aCommandThatIsSentAgainSucceedsAndDoesNothingTwice() {
        register(3);
        ControllerCommand.Builder create = create("t", 1, 3);
        Id topicId = create.getCreateTopic().getTopicId();
        List<ControllerCommand.Builder> commands = List.of(
                create,
                ControllerCommand.newBuilder()
                        .setAddPartitions(ControllerCommand.AddPartitions.newBuilder()
                                .setTopicId(topicId)
                                .setTotal(3)),
                ControllerCommand.newBuilder().setDeleteTopic(topicId));

        for (ControllerCommand.Builder command : commands) {
            assertThat(run(command).events()).hasSize(1);
            Decision again = run(command.setRepeated(true));
            assertThat(again.events()).isEmpty();
            assertThat(again.reply().getErrorCode()).isZero();
        }
    }

    @Test
    void aSnapshotGivesTheSameImageWithOrWithoutWhatCameBefore() {
        image = image.apply(MetadataEvent.newBuilder().setFeatureLevel(1).build());
        register(3);
        run(create("a", 2, 3));
        run(ControllerCommand.newBuilder()
                .setAllocateProducerIds(ControllerCommand.AllocateProducerIds.getDefaultInstance()));

        assertThat(fold(image.snapshot())).isEqualTo(image);
        assertThat(fold(Stream.concat(history.stream(), image.snapshot().stream())
                        .toList()))
                .isEqualTo(image);
    }

    @Test
    void anEventOrFeatureLevelOfALaterReleaseIsNeverSkipped() throws IOException {
        MetadataEvent unknown = MetadataEvent.parseFrom(new byte[] {(byte) 0xF8, 0x07, 1});

        assertThatThrownBy(() -> image.apply(unknown)).hasMessageContaining("only a later release");
        assertThatThrownBy(() -> image.apply(
                        MetadataEvent.newBuilder().setFeatureLevel(2).build()))
                .hasMessageContaining("feature level 2");
    }

    private void register(int nodes) {
        for (int id = 1; id <= nodes; id++) {
            live.add(id);
            NodeInfo.Builder node = NodeInfo.newBuilder().setNodeId(id);
            node.addDirectoryIdsBuilder().setHigh(id).setLow(1);
            node.addDirectoryIdsBuilder().setHigh(id).setLow(2);
            run(ControllerCommand.newBuilder().setRegisterNode(node));
        }
    }

    private static ControllerCommand.Builder create(String name, int partitions, int replicas) {
        return ControllerCommand.newBuilder()
                .setCreateTopic(ControllerCommand.CreateTopic.newBuilder()
                        .setTopicId(Protos.toProto(Protos.randomId()))
                        .setName(name)
                        .setPartitions(partitions)
                        .setReplicationFactor(replicas));
    }

    private Decision run(ControllerCommand.Builder command) {
        Decision decision = new Rules(image, live).decide(command.build());
        decision.events().forEach(event -> image = image.apply(event));
        history.addAll(decision.events());
        return decision;
    }

    private static MetadataImage fold(List<MetadataEvent> events) {
        MetadataImage folded = MetadataImage.EMPTY;
        for (MetadataEvent event : events) {
            folded = folded.apply(event);
        }
        return folded;
    }

    private List<List<Integer>> placements() {
        assertThat(image.topics()).isNotEmpty();
        return image.topics().values().stream()
                .flatMap(topic -> IntStream.range(0, topic.partitions().size()).mapToObj(topic::nodesOf))
                .toList();
    }

    /** The difference between the most and the least loaded node. */
    private long unevenness(UnaryOperator<List<Integer>> counted) {
        LongSummaryStatistics loads = image.nodes().keySet().stream()
                .mapToLong(node -> placements().stream()
                        .filter(nodes -> counted.apply(nodes).contains(node))
                        .count())
                .summaryStatistics();
        return loads.getMax() - loads.getMin();
    }
}
