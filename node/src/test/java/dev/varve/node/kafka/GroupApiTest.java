package dev.varve.node.kafka;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.GroupWire;
import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The group coordinator, from the wire to the offsets topic. */
class GroupApiTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    @Test
    void aNewMembersJoinWaitsForTheOthersAndEachGetsTheLeadersAssignment() throws IOException {
        GroupWire first = new GroupWire(CLUSTER.connect(), "rebalancing");
        first.join();
        assertThat(first.sync(Map.of(first.memberId(), "all"))).isEqualTo("all");

        Wire secondWire = CLUSTER.connect();
        GroupWire second = new GroupWire(secondWire, "rebalancing");
        second.sendJoin();
        eventually().until(() -> first.heartbeat() == Errors.REBALANCE_IN_PROGRESS);
        assertThat(secondWire.hasAnswer()).isFalse();

        assertThat(first.join().members()).hasSize(2);
        assertThat(second.awaitJoin())
                .extracting(JoinGroupResponseData::generationId, JoinGroupResponseData::leader)
                .containsExactly(2, first.memberId());
        assertThat(first.sync(Map.of(first.memberId(), "even", second.memberId(), "odd")))
                .isEqualTo("even");
        assertThat(second.sync(Map.of())).isEqualTo("odd");
    }

    @Test
    void onlyAMemberCommitsForAGroupThatHasMembers() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        GroupWire member = new GroupWire(CLUSTER.connect(), "fenced");
        GroupWire outsider = new GroupWire(CLUSTER.connect(), "fenced");
        member.join();
        member.sync(Map.of());

        assertThat(member.commit(topic, 5)).isEqualTo(Errors.NONE);
        assertThat(outsider.commit(topic, 9)).isEqualTo(Errors.UNKNOWN_MEMBER_ID);
        assertThat(member.commit("absent", 9)).isEqualTo(Errors.UNKNOWN_TOPIC_OR_PARTITION);
        assertThat(outsider.committed(topic)).isEqualTo(5);
    }

    @Test
    void aRestartedCoordinatorLoadsTheLastCommit() throws IOException {
        String topic = CLUSTER.createTopic(1, Map.of());
        GroupWire before = new GroupWire(CLUSTER.connect(), "durable");
        assertThat(before.committed(topic)).isEqualTo(-1);
        before.commit(topic, 3);
        before.commit(topic, 7);

        CLUSTER.restart(1);

        assertThat(new GroupWire(CLUSTER.connect(), "durable").committed(topic)).isEqualTo(7);
    }
}
