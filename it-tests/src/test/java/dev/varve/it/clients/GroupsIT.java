package dev.varve.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.GroupMember;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Tool;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Consumer groups, with Kafka's Java consumer and with {@code varve group}. */
@ExtendWith(SharedCluster.class)
class GroupsIT {
    private final Cluster cluster;

    GroupsIT(Cluster cluster) {
        this.cluster = cluster;
    }

    @ParameterizedTest
    @ValueSource(classes = {RangeAssignor.class, CooperativeStickyAssignor.class})
    void membersShareThePartitionsAndTakeOverFromOneThatLeaves(Class<?> assignor) throws Exception {
        String name = assignor.getSimpleName();
        cluster.createTopic(name, 4, Map.of());
        Map<String, Object> settings = Map.of("partition.assignment.strategy", assignor.getName());
        try (GroupMember first = new GroupMember(cluster, name, name, settings)) {
            first.awaitPartitions(4);
            try (GroupMember second = new GroupMember(cluster, name, name, settings)) {
                second.awaitPartitions(2);
                first.awaitPartitions(2);
                assertThat(first.revoked).hasSize(assignor == RangeAssignor.class ? 4 : 2);
            }
            first.awaitPartitions(4);
        }
    }

    @Test
    void aStaticMemberRestartsWithoutARebalance() throws Exception {
        cluster.createTopic("static", 2, Map.of());
        try (GroupMember steady = new GroupMember(cluster, "static", "static", Map.of("group.instance.id", "steady"))) {
            int generation;
            try (GroupMember restarting =
                    new GroupMember(cluster, "static", "static", Map.of("group.instance.id", "restarting"))) {
                restarting.awaitPartitions(1);
                steady.awaitPartitions(1);
                generation = restarting.generation;
            }
            try (GroupMember restarted =
                    new GroupMember(cluster, "static", "static", Map.of("group.instance.id", "restarting"))) {
                restarted.awaitPartitions(1);
                assertThat(List.of(restarted.generation, steady.generation)).containsOnly(generation);
            }
        }
    }

    @Test
    void theOffsetsTopicIsNotForClientsToChange() throws Exception {
        cluster.admin().listConsumerGroupOffsets("any").all().get();

        assertThatThrownBy(() -> cluster.write("__consumer_offsets", List.of("x"), Map.of()))
                .hasCauseInstanceOf(InvalidTopicException.class);
        assertThatThrownBy(() -> cluster.admin()
                        .deleteTopics(List.of("__consumer_offsets"))
                        .all()
                        .get())
                .hasMessageContaining("can neither grow nor be deleted");
        varve("topic", "alter", "__consumer_offsets", "--config", "cleanup.policy=delete")
                .assertRefused("cannot be changed");
        assertThat(cluster.admin().listTopics().names().get()).doesNotContain("__consumer_offsets");
    }

    @Test
    void theCommandLineReadsDescribesResetsAndDeletes() throws Exception {
        cluster.createTopic("billed", 1, Map.of());
        cluster.write("billed", Cluster.numbered("v", 10), Map.of());
        assertThat(varve("consume", "billed", "--group", "billing", "--from-beginning", "--max-messages", 3)
                        .lines())
                .containsExactly("v-0", "v-1", "v-2");
        assertThat(Tool.json(0, "group", "describe", "billing", "--bootstrap-server", cluster.bootstrap())
                        .get("lag")
                        .asLong())
                .isEqualTo(7);

        assertThat(varve("group", "reset", "billing", "--to-latest").output()).contains("Nothing has moved");
        varve("group", "reset", "billing", "--shift-by", -2, "--execute").lines();
        assertThat(varve("consume", "billed", "--group", "billing", "--max-messages", 1)
                        .lines())
                .containsExactly("v-1");

        cluster.deleteRecords("billed", 6);
        assertThat(varve("group", "describe", "billing"))
                .extracting(
                        Processes.Result::status,
                        result -> result.output().contains("overtaken: 4 records went unread"))
                .containsExactly(3, true);
        assertThat(varve("group", "list").output()).containsPattern("billing +Empty +0 +8 +classic +[123] +at risk");

        varve("group", "delete", "billing").lines();
        varve("group", "describe", "billing").assertRefused("'billing' does not exist");
    }

    @Test
    void whatIsWrittenBetweenTwoRunsIsNotSkipped() throws Exception {
        cluster.createTopic("between", 1, Map.of());
        assertThat(varve("consume", "between", "--group", "between", "--timeout-ms", 0)
                        .lines())
                .isEmpty();

        cluster.write("between", List.of("meanwhile"), Map.of());

        assertThat(varve("consume", "between", "--group", "between", "--max-messages", 1, "--timeout-ms", 30_000)
                        .lines())
                .containsExactly("meanwhile");
    }

    private Processes.Result varve(Object... arguments) {
        return cluster.varve("", arguments);
    }
}
