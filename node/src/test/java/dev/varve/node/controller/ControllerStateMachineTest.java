package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Move;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.proto.metadata.ReplicaAssignment;
import dev.varve.replication.Protos;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Queue;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

class ControllerStateMachineTest {
    private IntFunction<String> racks = id -> "";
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
    void commandsThatShareACommitGiveWhatTheyWouldOneByOne() {
        register(3);
        List<ControllerCommand.Builder> commands = IntStream.range(0, CommandBatch.MAX_COMMANDS + 1)
                .mapToObj(at -> create("t" + at / 2, 2, 3))
                .toList();
        Queue<Controller.Execute> waiting = new ArrayDeque<>();
        commands.forEach(command -> waiting.add(new Controller.Execute(command.build(), reply -> {})));

        CommandBatch batch =
                CommandBatch.take(waiting, image, next -> new ControllerStateMachine(next, live, TestQuorum.NONE));

        assertThat(batch.decided().stream().map(CommandBatch.Decided::result))
                .isEqualTo(commands.stream()
                        .limit(CommandBatch.MAX_COMMANDS)
                        .map(this::run)
                        .toList());
        assertThat(batch.events()).as("every second name is taken").hasSize(CommandBatch.MAX_COMMANDS / 2);
        assertThat(waiting).hasSize(1);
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
            ControllerResult again = run(command.setRepeated(true));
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
                        MetadataEvent.newBuilder().setFeatureLevel(99).build()))
                .hasMessageContaining("feature level 99");
    }

    @Test
    void replicasSpreadOverRacksWhenPlacedAndWhenRebalanced() {
        racks = id -> "rack-" + (id - 1) / 2;
        register(4);
        run(create("before", 12, 3));
        register(6);
        run(create("after", 12, 3));
        run(ControllerCommand.newBuilder().setRebalance(true));
        finishAll();

        assertThat(placements())
                .allSatisfy(nodes ->
                        assertThat(nodes.stream().map(racks::apply)).hasSize(3).doesNotHaveDuplicates());
        assertThat(unevenness(nodes -> nodes)).isLessThanOrEqualTo(1);
        assertThat(unevenness(nodes -> nodes.subList(0, 1))).isLessThanOrEqualTo(1);
        assertThat(run(ControllerCommand.newBuilder().setRebalance(true)).events())
                .isEmpty();
    }

    @Test
    void aDrainedNodeLosesItsReplicasOrAtLeastItsLeadershipAndGetsNoMore() {
        register(3);
        run(create("all", 6, 3));
        run(create("some", 6, 2));
        run(ControllerCommand.newBuilder()
                .setDrain(ControllerCommand.Drain.newBuilder().setNodeId(1)));
        finishAll();
        register(3);
        run(create("later", 6, 2));

        assertThat(placements()).allMatch(nodes -> nodes.size() == 3 ? nodes.get(2) == 1 : !nodes.contains(1));
    }

    @Test
    void aCancelledMoveKeepsTheOldReplicasAndOnlyTheLatestTargetCanBeFinished() {
        register(4);
        run(create("t", 1, 2));
        PartitionAssignment before = partition();
        Move.Builder move = Move.newBuilder()
                .setPartition(Protos.toProto(image.topic("t").orElseThrow().partitionId(0)));
        assertThat(reassign(move.clone().setCancel(true))).isEqualTo(Errors.NO_REASSIGNMENT_IN_PROGRESS);
        assertThat(reassign(move.clone().addAllNodeIds(List.of(3, 9)))).isEqualTo(Errors.INVALID_REPLICA_ASSIGNMENT);

        reassign(move.clone().addAllNodeIds(List.of(3, 4)));
        ControllerCommand.Builder late = finishing();
        reassign(move.clone().setCancel(true));
        run(late);
        assertThat(partition().getPending()).isTrue();
        assertThat(image.topic("t").orElseThrow().nodesOf(0)).hasSize(4);

        finishAll();
        assertThat(TopicImage.running(partition())).isEqualTo(before.getReplicasList());
        assertThat(TopicImage.initialVoters(partition())).isEqualTo(TopicImage.initialVoters(before));
    }

    @Test
    void idsThatAForcedElectionMayHaveForgottenAreNeitherIssuedAgainNorTakenForDeleted() {
        register(3);
        run(create("known", 1, 3));
        long forgotten = image.issued().next();
        image = image.apply(MetadataEvent.newBuilder().setEraBegun(1).build());
        run(create("t", 1, 3));

        assertThat(partition().getReplicas(0).getReplica().getId())
                .isGreaterThan(forgotten + 1_000_000)
                .matches(image.issued()::contains);
        assertThat(image.issued().contains(forgotten - 1)).isTrue();
        assertThat(image.issued().contains(forgotten)).isFalse();
        assertThat(image.issued().isOfThisEra(forgotten - 1)).isFalse();
        assertThat(image.nextProducerId()).isGreaterThan(1_000_000);
        assertThat(fold(image.snapshot())).isEqualTo(image);
    }

    private PartitionAssignment partition() {
        return image.topic("t").orElseThrow().partitions().get(0);
    }

    private Errors reassign(Move.Builder move) {
        return Errors.forCode((short) run(ControllerCommand.newBuilder()
                        .setReassign(ControllerCommand.Reassign.newBuilder().addMoves(move)))
                .reply()
                .getResults(0)
                .getErrorCode());
    }

    private ControllerCommand.Builder finishing() {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        for (TopicImage topic : image.topics().values()) {
            for (int index = 0; index < topic.partitions().size(); index++) {
                command.getFinishBuilder()
                        .addEntriesBuilder()
                        .setPartition(Protos.toProto(topic.partitionId(index)))
                        .setNumber(topic.partitions().get(index).getVersion());
            }
        }
        return command;
    }

    @Test
    void aNodeGetsNoMoreNewReplicasThanItsHeapHolds() {
        register(2);
        run(ControllerCommand.newBuilder()
                .setRegisterNode(image.nodes().get(2).toBuilder().setMaxReplicas(10)));
        assertThat(run(create("fits", 10, 2)).events()).isNotEmpty();

        ControllerResult refused = run(create("more", 1, 2));
        assertThat(refused.events()).isEmpty();
        assertThat(refused.reply().getErrorMessage()).contains("node 2 11 replicas", "room for 10");
    }

    private void finishAll() {
        run(finishing());
    }

    private void register(int nodes) {
        for (int id = 1; id <= nodes; id++) {
            live.add(id);
            NodeInfo.Builder node = NodeInfo.newBuilder()
                    .setNodeId(id)
                    .setRack(racks.apply(id))
                    .setMaxFeatureLevel(FeatureLevel.NEWEST.number());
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

    private ControllerResult run(ControllerCommand.Builder command) {
        ControllerResult decision = new ControllerStateMachine(image, live, TestQuorum.NONE).decide(command.build());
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
