package dev.varve.node.report.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.PartitionHealth;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatusReportTest {
    private final ClusterStatus.Builder status = ClusterStatus.newBuilder().setAnsweringNode(1);
    private final PartitionHealth.Builder metadata =
            addPartition("__cluster_metadata", 0).setLeader(1).addAllInSyncNodes(List.of(1, 2, 3));

    StatusReportTest() {
        for (int id = 1; id <= 3; id++) {
            status.addNodesBuilder()
                    .setReachable(true)
                    .setReady(true)
                    .getNodeBuilder()
                    .setNodeId(id);
        }
    }

    private PartitionHealth.Builder addPartition(String topic, int index) {
        PartitionHealth.Builder partition = status.addPartitionsBuilder().addAllNodes(List.of(1, 2, 3));
        partition.getPartitionBuilder().setTopic(topic).setIndex(index);
        return partition;
    }

    private NodeHealth.Builder node(int id) {
        return status.getNodesBuilder(id - 1);
    }

    private StatusReport report() {
        return StatusReport.of(status.build());
    }

    @Test
    void aLostMajorityIsWorseThanALostNodeAndASlowNodeIsNotLost() {
        assertThat(report().condition()).isEqualTo(StatusReport.Condition.HEALTHY);
        node(3).setReachable(false).setReady(false);
        assertThat(report().condition()).isEqualTo(StatusReport.Condition.DEGRADED);
        metadata.clearLeader();
        node(2).setReachable(false).setReady(false).setSlow(true);
        assertThat(report().condition()).isEqualTo(StatusReport.Condition.UNAVAILABLE);
        assertThat(report().nodes()).extracting(StatusReport.Node::state).containsExactly("up", "slow", "unreachable");
        node(2).setSlow(false);
        assertThat(report().condition()).isEqualTo(StatusReport.Condition.NO_MAJORITY);
    }

    @Test
    void anUnfinishedUpgradeIsANoticeAndNoProblem() {
        List.of(1, 2, 3).forEach(id -> node(id).getNodeBuilder().setMaxFeatureLevel(1));
        assertThat(report().featureLevel())
                .as("the first release does not tell it")
                .isNull();

        node(1).setFeatureLevel(1).getNodeBuilder().setMaxFeatureLevel(2);
        assertThat(report().notices())
                .singleElement()
                .extracting(Notice::text)
                .asString()
                .endsWith("on nodes 2, 3");

        List.of(2, 3).forEach(id -> node(id).getNodeBuilder().setMaxFeatureLevel(2));
        assertThat(report().notices()).extracting(Notice::kind).containsExactly("upgrade_due");
        assertThat(report().healthy()).isTrue();

        node(2).setFeatureLevel(2);
        assertThat(report().featureLevel()).isEqualTo(2);
        assertThat(report().notices()).isEmpty();
    }

    @Test
    void partitionsWithOneCauseAreOneEntryThatNamesOnlyThoseOfUsers() {
        for (int index = 0; index < 50; index++) {
            addPartition("__consumer_offsets", index).setLeader(1).addAllInSyncNodes(List.of(1, 2));
        }
        addPartition("orders", 0).setLeader(1).addAllInSyncNodes(List.of(1, 2));
        status.setUnderReplicatedCount(51);

        assertThat(report().causes())
                .containsExactly(new ProblemGroup(
                        "under_replicated", null, "51 partitions not in sync on node 3", 51, List.of("orders-0"), 50));
        assertThat(report().problems())
                .hasSize(51)
                .first()
                .extracting(StatusReport.Problem::partition)
                .isEqualTo("orders-0");

        status.setUnderReplicatedCount(2000);
        assertThat(report().causes().get(0).text()).startsWith("at least 51 ");
    }

    @Test
    void replicasThatFailOnFilesOfTheirOwnShareACause() {
        for (int index = 0; index < 2; index++) {
            node(2).addReplicasBuilder()
                    .setProblem("/data/t-%d/%d.log: Input/output error".formatted(index, index))
                    .getPartitionBuilder()
                    .setTopic("t")
                    .setIndex(index);
        }

        assertThat(report().causes())
                .extracting(ProblemGroup::text)
                .containsExactly("2 partitions offline on node 2 (/data/...: Input/output error)");
    }

    @Test
    void topicsWithOneReplicaAreAWarningOnlyWhileThereAreBrokersToSpare() {
        status.setSingleReplicaTopicCount(2).addSingleReplicaTopics("clicks").addSingleReplicaTopics("orders");
        assertThat(report().healthy()).isTrue();
        assertThat(risks().get(0).text()).contains("clicks, orders", "rebalance --replication-factor 3");

        node(3).getNodeBuilder().setControllerOnly(true);
        assertThat(risks().get(0).text()).contains("--replication-factor 2");
        node(2).getNodeBuilder().setDrained(true);
        assertThat(risks()).isEmpty();
    }

    private List<Notice> risks() {
        return report().notices().stream().filter(Notice::atRisk).toList();
    }

    @Test
    void aSingleVoterIsAWarningOnceThereAreThreeNodes() {
        metadata.clearNodes().addNodes(1);
        assertThat(risks()).extracting(Notice::kind).containsExactly("single_voter");
        node(3).setReachable(false).setReady(false);
        assertThat(risks()).isEmpty();
    }

    @Test
    void aNodeWithoutTheMetadataCountsNothing() {
        node(1).setReady(false);

        assertThat(report().partitions()).isEqualTo(new StatusReport.Counts(null, null, null, null));
        assertThat(report().nodes().get(0).replicas()).isNull();
    }
}
