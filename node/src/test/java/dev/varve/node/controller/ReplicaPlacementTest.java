package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.Protos;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Changes of the replication factor, the limit on a node's replicas, and dedicated controllers. */
class ReplicaPlacementTest {
    private static final String OFFSETS = Topic.GROUP_METADATA_TOPIC_NAME;

    private final Set<Integer> live = new HashSet<>();
    private MetadataImage image = MetadataImage.EMPTY;

    @Test
    void aRebalanceRaisesEveryTopicThatHasFewerAcrossRacksAndLowersNone() {
        register(1, node -> node.setRack("rack-0"));
        run(create("early", 12, 1));
        IntStream.rangeClosed(2, 6).forEach(id -> register(id, node -> node.setRack("rack-" + (id - 1) / 2)));
        run(create("wide", 3, 4));

        assertThat(run(raiseAll(3).setValidateOnly(true)).getPlannedCount()).isGreaterThanOrEqualTo(12);
        assertThat(targets("early")).containsOnly(List.of(1));

        run(raiseAll(3));
        assertThat(targets("early"))
                .allSatisfy(nodes ->
                        assertThat(nodes.stream().map(id -> (id - 1) / 2)).containsExactlyInAnyOrder(0, 1, 2));
        assertThat(targets("wide")).allMatch(nodes -> nodes.size() == 4);
        assertThat(run(raiseAll(3).setRepeated(true)).getPlannedList()).isEmpty();
    }

    @Test
    void oneTopicGoesUpAndDownAndKeepsItsLeadersAndItsRacks() {
        IntStream.rangeClosed(1, 4).forEach(id -> register(id, node -> node.setRack(id <= 2 ? "a" : "b")));
        run(create("t", 8, 1));
        run(create("other", 1, 1));
        List<List<Integer>> before = targets("t");

        assertThat(run(setFactor("t", 4)).getPlannedList()).hasSize(8).allMatch(move -> move.getToNodesCount() == 4);
        run(setFactor("t", 2));
        assertThat(targets("t")).allMatch(nodes -> nodes.size() == 2 && !image.shareARack(nodes.get(0), nodes.get(1)));
        run(setFactor("t", 1));
        assertThat(targets("t")).isEqualTo(before);
    }

    @Test
    void loweringDropsTheReplicasOfNodesThatAreDownFirst() {
        registerBrokers(3);
        run(create("t", 6, 3));
        live.remove(2);

        run(setFactor("t", 2));
        assertThat(targets("t")).allSatisfy(nodes -> assertThat(nodes).containsExactlyInAnyOrder(1, 3));
    }

    @Test
    void aFactorThatCannotBeMetIsRefusedAndChangesNothing() {
        registerBrokers(3);
        run(create("t", 2, 1));
        run(create(OFFSETS, 2, 3));

        assertRefused(setFactor("t", 0), "must be at least 1");
        assertRefused(setFactor("none", 2), "does not exist");
        assertRefused(setFactor(OFFSETS, 1), "keeps at least 3");
        assertRefused(raiseAll(4), "cannot have 4 replicas");
        live.remove(3);
        assertRefused(setFactor("t", 3), "2 brokers running and not drained, [1, 2]");
    }

    @Test
    void noMoveTakesANodePastItsLimit() {
        register(1, node -> node);
        run(create("t", 8, 1));
        register(2, node -> node.setMaxReplicas(2));

        assertRefused(setFactor("t", 2), "no room for a replica of t-2");
        assertRefused(raiseAll(2), "node 2");
        assertRefused(drain(1), "no room");
        assertThat(run(rebalance().setValidateOnly(true)).getPlannedList()).hasSize(2);
        assertThat(reassign("t", 3, 2)).containsExactly(Errors.NONE, Errors.NONE, Errors.POLICY_VIOLATION);

        register(3, node -> node);
        run(drain(1));
        assertThat(targets("t")).filteredOn(List.of(3)::equals).hasSize(6);
    }

    @Test
    void aReplicaThatIsMovingAwayStillCountsAndCanBeMovedBack() {
        register(1, node -> node.setMaxReplicas(1));
        run(create("t", 1, 1));
        register(2, node -> node);
        reassign("t", 1, 2);
        run(create("u", 1, 1).mergeCreateTopic(placedOn(2)));

        assertThat(reassign("u", 1, 1)).containsExactly(Errors.POLICY_VIOLATION);
        assertThat(reassign("t", 1, 1)).containsExactly(Errors.NONE);
    }

    @Test
    void aDedicatedControllerGetsNoReplicaByAnyPath() {
        finalizeLevel2();
        register(8, node -> node.setControllerOnly(true));
        register(9, node -> node.setControllerOnly(true));
        assertRefused(create("t", 1, -1), "no broker yet");

        register(1, node -> node);
        run(create("t", 4, -1));
        run(create(OFFSETS, 2, 1));
        assertThat(targets("t")).containsOnly(List.of(1));
        assertRefused(create("u", 1, 2), "from 1 to 1, the number of brokers");
        assertRefused(create("u", 1, 1).mergeCreateTopic(placedOn(9)), "outside [1]");
        assertRefused(raiseAll(2), "cannot have 2 replicas");
        assertRefused(drain(1), "No other node");
        assertThat(reassign("t", 1, 9)).containsExactly(Errors.INVALID_REPLICA_ASSIGNMENT);
        assertThat(run(rebalance()).getPlannedList()).isEmpty();
        assertThat(RebalancePlanner.growInternalTopics(image, live).events()).isEmpty();

        live.remove(1);
        assertThat(run(create("while-down", 2, 1)).getErrorCode()).isZero();
        assertThat(image.replicaCountOf(1)).isEqualTo(8);
    }

    @Test
    void aNodeBecomesADedicatedControllerOnlyAtLevel2AndWithoutReplicas() {
        registerBrokers(1);
        run(create("t", 1, 1));
        ControllerCommand.Builder change = ControllerCommand.newBuilder()
                .setRegisterNode(image.nodes().get(1).toBuilder().setControllerOnly(true));

        assertRefused(change, "varve cluster upgrade");
        finalizeLevel2();
        assertRefused(change, "Drain it");
    }

    private void finalizeLevel2() {
        image = image.apply(MetadataEvent.newBuilder().setFeatureLevel(2).build());
    }

    private void assertRefused(ControllerCommand.Builder command, String reason) {
        MetadataImage before = image;
        assertThat(run(command).getErrorMessage()).contains(reason);
        assertThat(image).isSameAs(before);
    }

    /** Moves the topic's first partitions to one node. */
    private List<Errors> reassign(String topic, int partitions, int node) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        for (int index = 0; index < partitions; index++) {
            command.getReassignBuilder()
                    .addMovesBuilder()
                    .setPartition(
                            Protos.toProto(image.topic(topic).orElseThrow().partitionId(index)))
                    .addNodeIds(node);
        }
        return run(command).getResultsList().stream()
                .map(result -> Errors.forCode((short) result.getErrorCode()))
                .toList();
    }

    private void registerBrokers(int count) {
        IntStream.rangeClosed(1, count).forEach(id -> register(id, node -> node));
    }

    private void register(int id, UnaryOperator<NodeInfo.Builder> details) {
        live.add(id);
        run(ControllerCommand.newBuilder()
                .setRegisterNode(details.apply(NodeInfo.newBuilder()
                        .setNodeId(id)
                        .setMaxFeatureLevel(2)
                        .addDirectoryIds(Protos.toProto(Protos.randomId())))));
    }

    private static ControllerCommand.Builder create(String name, int partitions, int replicas) {
        return ControllerCommand.newBuilder()
                .setCreateTopic(ControllerCommand.CreateTopic.newBuilder()
                        .setTopicId(Protos.toProto(Protos.randomId()))
                        .setName(name)
                        .setInternal(name.equals(OFFSETS))
                        .setPartitions(partitions)
                        .setReplicationFactor(replicas));
    }

    private static ControllerCommand.CreateTopic placedOn(int node) {
        return ControllerCommand.CreateTopic.newBuilder()
                .addPlacement(ControllerCommand.Nodes.newBuilder().addNodeIds(node))
                .build();
    }

    private static ControllerCommand.Builder raiseAll(int factor) {
        return ControllerCommand.newBuilder()
                .setChangeReplicationFactor(
                        ControllerCommand.ChangeReplicationFactor.newBuilder().setReplicationFactor(factor));
    }

    private static ControllerCommand.Builder setFactor(String topic, int factor) {
        ControllerCommand.Builder command = raiseAll(factor);
        command.getChangeReplicationFactorBuilder().setTopic(topic);
        return command;
    }

    private static ControllerCommand.Builder drain(int node) {
        return ControllerCommand.newBuilder()
                .setDrain(ControllerCommand.Drain.newBuilder().setNodeId(node));
    }

    private static ControllerCommand.Builder rebalance() {
        return ControllerCommand.newBuilder().setRebalance(true);
    }

    private ControllerReply run(ControllerCommand.Builder command) {
        ControllerResult result = new ControllerStateMachine(image, live, TestQuorum.NONE).decide(command.build());
        result.events().forEach(event -> image = image.apply(event));
        MetadataImage afresh = MetadataImage.EMPTY;
        for (MetadataEvent event : image.snapshot()) {
            afresh = afresh.apply(event);
        }
        assertThat(image.replicaCounts())
                .as("the counts that were kept up to date")
                .isEqualTo(afresh.replicaCounts());
        return result.reply();
    }

    private List<List<Integer>> targets(String name) {
        TopicImage topic = image.topic(name).orElseThrow();
        return IntStream.range(0, topic.partitions().size())
                .mapToObj(topic::targetOf)
                .toList();
    }
}
