package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.Assignments;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.TargetVoters;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The controller's rules for voters and for removing nodes. Nodes 1 to 3 founded the cluster, and node 4 has joined. */
class VoterChangesTest {
    private final BootstrapRecord bootstrap = BootstrapRecord.newBuilder()
            .addAllVoters(List.of(node(1, 0), node(2, 0), node(3, 0)))
            .build();
    private final Set<Integer> live = new HashSet<>(Set.of(1, 2, 3, 4));
    private MetadataImage image = MetadataImage.EMPTY;
    private LeaderChangeEntry committed;

    VoterChangesTest() {
        setLevel(2);
        IntStream.rangeClosed(1, 4).forEach(id -> register(node(id, 0)));
        reachTarget();
    }

    private static NodeInfo node(int id, int disk) {
        return NodeInfo.newBuilder()
                .setNodeId(id)
                .setMetadataReplicaId(-100L * disk - id)
                .addDirectoryIds(Protos.toProto(new UUID(id, disk)))
                .setMaxFeatureLevel(2)
                .build();
    }

    @Test
    void aRemovalRaisesTheTargetsVersionAndIsDoneOnlyOnceItHasCommitted() {
        register(node(3, 1));
        long before = target().version();

        assertThat(changeVoter(3, true).getUnfinished()).isNotEmpty();

        assertThat(target().version()).isGreaterThan(before);
        assertThat(target().voters()).extracting(ReplicaId::nodeId).containsExactly(1, 2);
        assertThat(changeVoter(3, true).getUnfinished()).isNotEmpty();
        reachTarget();
        assertThat(changeVoter(3, true).getUnfinished()).isEmpty();
    }

    @Test
    void aChangeThatLeavesNoLiveMajorityIsRefused() {
        live.removeAll(Set.of(3, 4));
        MetadataImage before = image;

        assertThat(changeVoter(2, true).getErrorMessage()).contains("no majority", "remove-voter 3");
        assertThat(remove(2).getErrorMessage()).contains("no majority");
        assertThat(changeVoter(4, false).getErrorMessage()).contains("Node 4 is down");
        assertThat(changeVoter(9, false).getErrorMessage()).contains("There is no node 9");

        assertThat(image).isEqualTo(before);
    }

    @Test
    void anAdditionThatIsStuckCanBeUndoneAndItsCommandThenGivesUp() {
        changeVoter(4, false);
        live.remove(4);
        assertThat(changeVoter(1, true).getErrorMessage()).contains("remove-voter 4");

        assertThat(changeVoter(4, true).getUnfinished()).isEmpty();

        live.add(4);
        ControllerCommand.Builder resumed = ControllerCommand.newBuilder();
        resumed.getChangeVoterBuilder().setNodeId(4).setResumed(true);
        assertThat(decide(resumed).getErrorMessage()).contains("undone");
    }

    @Test
    void afterAForcedElectionOfALearnerTheDeadVotersCanBeRemoved() {
        live.retainAll(Set.of(4));
        committed = new LeaderChangeEntry(1 << 30, 0, List.of(Protos.metadataReplicaOf(node(4, 0))));
        apply(List.of(MetadataEvent.newBuilder().setEraBegun(1).build()));
        apply(new VoterChanges(image, live, new QuorumState(bootstrap, committed)).afterForcedElection());

        assertThat(changeVoter(1, true).getUnfinished()).isEmpty();
        assertThat(changeVoter(2, true).getUnfinished()).isEmpty();
        assertThat(changeVoter(3, true).getUnfinished()).isEmpty();

        assertThat(target().voters()).isEqualTo(committed.voters());
        assertThat(changeVoter(4, true).getErrorMessage()).contains("only voter");
    }

    @Test
    void aNodeIsDrainedThenLosesItsVoteAndIsThenForgotten() {
        createTopic("orders", 1, 2, 3);
        live.remove(3);

        assertThat(remove(3).getUnfinished()).contains("1 replica");
        assertThat(unregister(3).getErrorMessage()).contains("holds 1 replica", "varve cluster remove 3");
        assertThat(target().voters()).hasSize(3);
        finishMoves();
        assertThat(unregister(3).getErrorMessage()).contains("votes");
        assertThat(remove(3).getUnfinished()).contains("vote");
        assertThat(image.nodes()).containsKey(3);
        reachTarget();
        assertThat(remove(3).getUnfinished()).isEmpty();

        assertThat(image.nodes()).containsOnlyKeys(1, 2, 4);
        assertThat(image.topic("orders").orElseThrow().nodesOf(0)).containsExactly(1, 2, 4);
        assertThat(remove(3).getErrorCode()).isZero();
    }

    @Test
    void aRemovalThatWouldLoseACopyIsRefusedWithTheWayOut() {
        createTopic("single", 4);
        createTopic("everywhere", 1, 2, 3, 4);
        MetadataImage before = image;

        assertThat(remove(4).getErrorMessage()).contains("everywhere-0", "--replication-factor");
        live.remove(4);
        assertThat(remove(4).getErrorMessage()).contains("only copy of records of single-0", "force-leader");

        assertThat(image).isEqualTo(before);
    }

    @Test
    void aRemovedNodesDiskIsRefusedEvenAfterASnapshotAndABlankNodeTakesItsId() {
        assertThat(unregister(4).getErrorCode()).isZero();
        assertThat(register(node(4, 1)).getErrorCode()).isZero();
        MetadataImage before = image;
        apply(image.snapshot());
        assertThat(image).isEqualTo(before);

        assertThat(register(node(4, 0)).getErrorMessage()).contains("removed");
        assertThat(register(node(4, 0).toBuilder().setMetadataReplicaId(-7).build())
                        .getErrorMessage())
                .contains("removed");
        assertThat(image).isEqualTo(before);
    }

    @Test
    void theFirstFeatureLevelGetsNoEventThatTheFirstReleaseWouldHaltOn() {
        setLevel(1);

        assertThat(List.of(changeVoter(4, false), changeVoter(3, true), remove(4), unregister(4)))
                .allSatisfy(reply -> assertThat(reply.getErrorMessage()).contains("varve cluster upgrade"));
        assertThat(new VoterChanges(image, live, new QuorumState(bootstrap, committed)).afterForcedElection())
                .isEmpty();
        assertThat(image.snapshot()).noneMatch(event -> event.hasVotersChanged() || event.hasNodeRemoved());
    }

    private void setLevel(int level) {
        apply(List.of(MetadataEvent.newBuilder().setFeatureLevel(level).build()));
    }

    @Test
    void aRemovedNodesSettingsGoWithIt() {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        command.getAlterSettingsBuilder()
                .setNodeId(4)
                .addChangesBuilder()
                .setName("log.retention.ms")
                .setValue("1000");
        decide(command);
        assertThat(image.defaultsOf(4)).hasSize(1);

        assertThat(remove(4).getUnfinished()).isEmpty();
        register(node(4, 1));

        assertThat(image.nodes()).containsKey(4);
        assertThat(image.defaultsOf(4)).isEmpty();
    }

    private TargetVoters target() {
        return Assignments.metadataTarget(bootstrap, image);
    }

    private void reachTarget() {
        committed = new LeaderChangeEntry(1, 0, target().voters(), target().version());
    }

    private void createTopic(String name, Integer... nodes) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        command.getCreateTopicBuilder()
                .setName(name)
                .setTopicId(Protos.toProto(Protos.randomId()))
                .addPlacementBuilder()
                .addAllNodeIds(List.of(nodes));
        assertThat(decide(command).getErrorMessage()).isEmpty();
    }

    private void finishMoves() {
        ControllerCommand.Builder command = ControllerCommand.newBuilder();
        image.topics()
                .values()
                .forEach(topic -> command.getFinishBuilder()
                        .addEntriesBuilder()
                        .setPartition(Protos.toProto(topic.partitionId(0)))
                        .setNumber(topic.partitions().get(0).getVersion()));
        decide(command);
    }

    private ControllerReply register(NodeInfo node) {
        return decide(ControllerCommand.newBuilder().setRegisterNode(node));
    }

    private ControllerReply changeVoter(int node, boolean remove) {
        return decide(ControllerCommand.newBuilder()
                .setChangeVoter(ControllerCommand.ChangeVoter.newBuilder()
                        .setNodeId(node)
                        .setRemove(remove)));
    }

    private ControllerReply remove(int node) {
        return decide(ControllerCommand.newBuilder()
                .setRemoveNode(ControllerCommand.RemoveNode.newBuilder().setNodeId(node)));
    }

    private ControllerReply unregister(int node) {
        return decide(ControllerCommand.newBuilder()
                .setRemoveNode(ControllerCommand.RemoveNode.newBuilder()
                        .setNodeId(node)
                        .setOnlyForget(true)));
    }

    private ControllerReply decide(ControllerCommand.Builder command) {
        ControllerResult result =
                new ControllerStateMachine(image, live, new QuorumState(bootstrap, committed)).decide(command.build());
        apply(result.events());
        return result.reply();
    }

    private void apply(List<MetadataEvent> events) {
        events.forEach(event -> image = image.apply(event));
    }
}
