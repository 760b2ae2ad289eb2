package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.Move;
import dev.varve.replication.Protos;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InternalTopicsTest {
    private final Set<Integer> live = new HashSet<>();
    private MetadataImage image = MetadataImage.EMPTY;

    @ParameterizedTest
    @CsvSource({"1, 1, 1", "2, 1, 2", "3, 1, 3", "5, 2, 3", "5, 4, 4", "2, 3, 2"})
    void theFileCanRaiseTheNumberOfReplicasAndCannotLowerIt(int nodes, int inFile, int expected) {
        IntStream.rangeClosed(1, nodes).forEach(this::join);
        createOffsets(inFile);

        assertThat(targets()).allMatch(target -> target.size() == expected);
    }

    @Test
    void theyGainReplicasAsNodesJoinAndOtherTopicsDoNot() {
        join(1);
        createOffsets(1);
        run(ControllerCommand.newBuilder()
                .setCreateTopic(ControllerCommand.CreateTopic.newBuilder()
                        .setTopicId(Protos.toProto(Protos.randomId()))
                        .setName("orders")
                        .setPartitions(1)
                        .setReplicationFactor(1)));
        join(2);
        assertThat(grown()).containsOnly(List.of(1, 2));
        join(3);
        assertThat(grown()).containsOnly(List.of(1, 2, 3));
        join(4);

        assertThat(RebalancePlanner.growInternalTopics(image, live).events()).isEmpty();
        assertThat(image.topic("orders").orElseThrow().targetOf(0)).containsExactly(1);
    }

    @Test
    void oneCopyNeverStopsAtTwoWhileAThirdNodeIsAway() {
        List.of(1, 2, 3).forEach(this::join);
        live.retainAll(Set.of(1));
        createOffsets(1);
        live.add(2);
        assertThat(grown()).containsOnly(List.of(1));
        live.add(3);
        live.remove(1);
        assertThat(grown()).containsOnly(List.of(1));
        live.add(1);

        assertThat(grown())
                .allSatisfy(target -> assertThat(target).startsWith(1).containsExactlyInAnyOrder(1, 2, 3));
    }

    @Test
    void drainingOneOfTwoNodesLetsGroupsGoOnWithoutIt() {
        List.of(1, 2).forEach(this::join);
        createOffsets(1);

        drain(2, false);
        assertThat(grown()).containsOnly(List.of(1));
        drain(2, true);
        assertThat(grown()).containsOnly(List.of(1, 2));
    }

    @Test
    void drainingOneOfThreeNodesCostsNoReplica() {
        List.of(1, 2, 3).forEach(this::join);
        createOffsets(1);

        drain(3, false);

        assertThat(grown()).allMatch(target -> target.size() == 3);
    }

    @Test
    void noReassignmentTakesThemBelowTheRunningNodes() {
        join(1);
        createOffsets(1);
        List.of(2, 3).forEach(this::join);
        grown();

        assertThat(List.of(
                        reassign(Move.newBuilder().setCancel(true)),
                        reassign(Move.newBuilder().addNodeIds(2).addNodeIds(3))))
                .containsOnly(Errors.INVALID_REPLICATION_FACTOR);
        live.remove(1);
        assertThat(reassign(Move.newBuilder().addNodeIds(2).addNodeIds(3))).isEqualTo(Errors.NONE);
    }

    private void join(int id) {
        live.add(id);
        NodeInfo.Builder node = NodeInfo.newBuilder().setNodeId(id);
        node.addDirectoryIdsBuilder().setHigh(id);
        run(ControllerCommand.newBuilder().setRegisterNode(node));
    }

    private void createOffsets(int inFile) {
        ServerConfig config = ServerConfig.of(Map.of("offsets.topic.replication.factor", Integer.toString(inFile)));
        run(ControllerCommand.newBuilder()
                .setCreateTopic(
                        OffsetsTopic.of(config.groups()).creation(image.nodes().size())));
    }

    private void drain(int node, boolean undo) {
        run(ControllerCommand.newBuilder()
                .setDrain(ControllerCommand.Drain.newBuilder().setNodeId(node).setUndo(undo)));
    }

    private Errors reassign(Move.Builder move) {
        move.setPartition(Protos.toProto(offsets().partitionId(0)));
        ControllerReply reply = run(ControllerCommand.newBuilder()
                .setReassign(ControllerCommand.Reassign.newBuilder().addMoves(move)));
        return Errors.forCode((short) reply.getResults(0).getErrorCode());
    }

    private ControllerReply run(ControllerCommand.Builder command) {
        return apply(new ControllerStateMachine(image, live, TestQuorum.NONE).decide(command.build()));
    }

    private ControllerReply apply(ControllerResult decision) {
        decision.events().forEach(event -> image = image.apply(event));
        return decision.reply();
    }

    private List<List<Integer>> grown() {
        apply(RebalancePlanner.growInternalTopics(image, live));
        return targets();
    }

    private TopicImage offsets() {
        return image.topic(OffsetsTopic.NAME).orElseThrow();
    }

    private List<List<Integer>> targets() {
        return IntStream.range(0, offsets().partitions().size())
                .mapToObj(offsets()::targetOf)
                .toList();
    }
}
