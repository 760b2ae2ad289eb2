package dev.varve.it.clients;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.SharedCluster;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicCollection;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.InvalidPartitionsException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Topic administration through Kafka's Admin client. */
@ExtendWith(SharedCluster.class)
class TopicsIT {
    private final Cluster cluster;
    private final Admin admin;

    TopicsIT(Cluster cluster) {
        this.cluster = cluster;
        this.admin = cluster.admin();
    }

    @Test
    void leadersAreSpreadEvenlyAlsoOverAddedPartitions() throws Exception {
        cluster.createTopic("spread", 4, Map.of());
        eventually()
                .ignoreExceptions()
                .until(() -> admin.createPartitions(Map.of("spread", NewPartitions.increaseTo(9)))
                                .all()
                                .get()
                        == null);

        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(cluster.partitions("spread"))
                        .extracting(partition -> partition.leader().id())
                        .containsExactlyInAnyOrder(1, 1, 1, 2, 2, 2, 3, 3, 3));
        assertThatThrownBy(admin.createPartitions(Map.of("spread", NewPartitions.increaseTo(9)))
                        .all()::get)
                .hasCauseInstanceOf(InvalidPartitionsException.class);
    }

    @Test
    void anAssignmentIsFollowed() throws Exception {
        admin.createTopics(List.of(new NewTopic("placed", Map.of(0, List.of(3, 1), 1, List.of(2, 3)))))
                .all()
                .get();
        cluster.awaitInSync("placed", 2);

        assertThat(cluster.leaderOf("placed").id).isEqualTo(3);
        assertThat(cluster.node(1).data.resolve("placed-0")).isDirectory();
        assertThat(cluster.node(2).data.resolve("placed-0")).doesNotExist();
    }

    @Test
    void aDeletedTopicLeavesTheDisksAndItsNamesakeStartsEmpty() throws Exception {
        for (int life = 0; life < 3; life++) {
            Uuid id = cluster.createTopic("phoenix", 2, Map.of());
            cluster.write("phoenix", List.of("life " + life), Map.of());
            eventually()
                    .untilAsserted(() -> assertThat(cluster.values("phoenix")).hasSize(1));
            assertThat(cluster.values("phoenix")).containsExactly("life " + life);

            admin.deleteTopics(
                            life == 1
                                    ? TopicCollection.ofTopicIds(List.of(id))
                                    : TopicCollection.ofTopicNames(List.of("phoenix")))
                    .all()
                    .get();
        }

        eventually()
                .untilAsserted(() -> assertThat(cluster.nodes)
                        .allSatisfy(node -> assertThat(node.data).isDirectoryNotContaining("glob:**/phoenix-*")));
        assertThatThrownBy(admin.deleteTopics(List.of("phoenix")).all()::get)
                .hasCauseInstanceOf(UnknownTopicOrPartitionException.class);
    }

    @Test
    void aNameCanBeTakenOnceAndTheLongestLegalOneWorks() throws Exception {
        String name = "a.b" + "x".repeat(246);
        cluster.createTopic(name, 1, Map.of());
        cluster.write(name, List.of("fits"), Map.of());

        assertThatThrownBy(() -> cluster.createTopic(name, 1, Map.of())).hasCauseInstanceOf(TopicExistsException.class);
        assertThatThrownBy(() -> cluster.createTopic(name.replace('.', '_'), 1, Map.of()))
                .hasCauseInstanceOf(InvalidTopicException.class);
    }

    @Test
    void validatingShowsTheSettingsAndMakesNothing() throws Exception {
        CreateTopicsResult result = admin.createTopics(
                List.of(topic("trial", 2, 3).configs(Map.of("retention.ms", "5"))),
                new CreateTopicsOptions().validateOnly(true));

        assertThat(result.config("trial").get().entries())
                .extracting(ConfigEntry::name, ConfigEntry::value, ConfigEntry::source)
                .contains(
                        tuple("retention.ms", "5", ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG),
                        tuple("flush.messages", "1", ConfigEntry.ConfigSource.DEFAULT_CONFIG));
        assertThat(admin.listTopics().names().get()).doesNotContain("trial");
    }

    private static NewTopic topic(String name, int partitions, int replicas) {
        return new NewTopic(name, partitions, (short) replicas);
    }
}
