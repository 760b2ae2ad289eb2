package dev.varve.it.mirror;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import dev.varve.it.harness.Trees;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Mirrors between Varve clusters, and what goes wrong with their source. */
class MirrorIT {

    private static JsonNode topicIn(Cluster cluster, String name) throws IOException {
        return new ObjectMapper()
                .readTree(cluster.varve("", "mirror", "status", "--json").output()).findParents("state").stream()
                        .filter(topic -> topic.get("name").asText().equals(name))
                        .findFirst()
                        .orElseThrow();
    }

    private static void awaitCopied(Cluster cluster, String topic, long records) {
        eventually()
                .ignoreExceptions()
                .until(() -> topicIn(cluster, topic).get("copied").asLong(-1) == records);
    }

    private static void commit(Cluster cluster, String group, long offset) throws Exception {
        eventually()
                .ignoreExceptions()
                .until(() -> cluster.admin()
                                .alterConsumerGroupOffsets(
                                        group, Map.of(new TopicPartition("events", 0), new OffsetAndMetadata(offset)))
                                .all()
                                .get()
                        == null);
    }

    private static long committed(Cluster cluster, String group) throws Exception {
        return cluster.admin()
                .listConsumerGroupOffsets(group)
                .partitionsToOffsetAndMetadata()
                .get()
                .get(new TopicPartition("events", 0))
                .offset();
    }

    private static Set<String> mirrorMetricsIn(String text) {
        return Pattern.compile("varve_mirror_[a-z_]+")
                .matcher(text)
                .results()
                .map(MatchResult::group)
                .collect(toSet());
    }

    private static Cluster started(Path directory) throws IOException {
        Cluster cluster = new Cluster(directory, 1);
        cluster.node(1).settings.putAll(SharedCluster.QUICK_GROUPS);
        return cluster.start();
    }

    @Test
    void aCopyIsReadOnlyKeepsGroupsThatHaveMovedAndCanBeForcedOnceItsSourceIsGone(@TempDir Path directory)
            throws Exception {
        try (Cluster source = started(directory.resolve("source"));
                Cluster target = started(directory.resolve("target"));
                var open = source.producer(Map.of("transactional.id", "open", "max.block.ms", 10_000))) {
            source.createTopic("events", 1, Map.of("retention.ms", "3600000"));
            source.createTopic("taken", 1, Map.of());
            target.createTopic("taken", 1, Map.of());
            try (var replay = source.producer(Map.of())) {
                replay.send(new ProducerRecord<>("events", 0, 1000L, "key", "stamped in 1970"))
                        .get();
            }
            source.write("events", Cluster.numbered("new", 9), Map.of());
            commit(source, "moved", 2);
            commit(source, "ahead", 99);

            target.varve("", "mirror", "start", "--from", target.bootstrap()).assertRefused("this very cluster");
            target.varve("", "mirror", "start", "--from", source.bootstrap()).assertRefused("is never overwritten");
            target.varve("", "mirror", "start", "--from", source.bootstrap(), "--topics", "(")
                    .assertRefused("not valid");
            target.varve("", "mirror", "start", "--from", source.bootstrap(), "--topics", "events")
                    .lines();
            awaitCopied(target, "events", 10);

            assertThatThrownBy(() -> target.deleteRecords("events", 1))
                    .hasCauseInstanceOf(PolicyViolationException.class);
            assertThatThrownBy(() -> target.admin()
                            .createPartitions(Map.of("events", NewPartitions.increaseTo(2)))
                            .all()
                            .get())
                    .hasMessageContaining("read-only");
            eventually()
                    .ignoreExceptions()
                    .until(() -> committed(target, "moved") == 2 && committed(target, "ahead") == 10);
            assertThat(target.varve("", "mirror", "status").output())
                    .contains("the group 'ahead' has offsets that the copy has not reached");
            commit(target, "moved", 7);
            eventually()
                    .until(
                            () -> target.varve("", "mirror", "status").output(),
                            text -> text.contains("the group 'moved' has members here or has committed here"));
            assertThat(committed(target, "moved")).isEqualTo(7);
            String metrics = target.node(1).http().get("/metrics").text();
            assertThat(metrics).contains("varve_mirror_lag_records{topic=\"events\"} 0.0");
            assertThat(mirrorMetricsIn(metrics))
                    .isEqualTo(mirrorMetricsIn(Files.readString(Processes.ROOT.resolve("docs/monitoring.md"))));

            open.initTransactions();
            open.beginTransaction();
            open.send(new ProducerRecord<>("events", "never committed")).get();
            awaitCopied(target, "events", 11);
            open.close(Duration.ZERO);
            source.node(1).stop();
            eventually()
                    .until(() -> topicIn(target, "events").get("state").asText().equals("waiting"));
            assertThat(target.node(1).http().get("/metrics").text())
                    .contains("varve_mirror_lag_records{topic=\"events\"} NaN");
            Processes.Result declined = target.varve("no\n", "mirror", "promote", "events", "--force");
            declined.assertRefused("nothing was changed");
            assertThat(declined.output()).contains("events-0 has transactions open from offset 10");

            target.varve("yes\n", "mirror", "promote", "--all", "--force").lines();
            target.write("events", List.of("here"), Map.of());

            assertThat(new Side(target.bootstrap())
                            .read("events", "read_committed")
                            .get(0)
                            .keySet())
                    .containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 12L);
            assertThat(target.varve("", "mirror", "status").output()).startsWith("Nothing is being mirrored");
        }
    }

    @Test
    void aSourceThatHasLostCopiedRecordsStopsTheCopyUntilItIsDeleted(@TempDir Path directory) throws Exception {
        try (Cluster source = started(directory.resolve("source"));
                Cluster target = started(directory.resolve("target"))) {
            Server node = source.node(1);
            source.createTopic("events", 1, Map.of());
            source.write("events", List.of("kept"), Map.of());
            node.stop();
            Trees.copy(node.data, directory.resolve("earlier"));
            source.start().write("events", List.of("lost"), Map.of());
            target.varve("", "mirror", "start", "--from", source.bootstrap()).lines();
            awaitCopied(target, "events", 2);

            node.stop();
            Trees.delete(node.data);
            Trees.copy(directory.resolve("earlier"), node.data);
            source.start().write("events", List.of("other", "next"), Map.of());

            eventually()
                    .until(() -> topicIn(target, "events").get("state").asText().equals("stopped"));
            assertThat(topicIn(target, "events").get("problem").asText()).contains("other records at offset 1");
            assertThat(target.values("events")).containsExactly("kept", "lost");
            assertThat(target.varve("", "mirror", "verify").status()).isEqualTo(3);
            target.varve("", "mirror", "promote", "events", "--yes").assertRefused("is not being copied");

            target.admin().deleteTopics(List.of("events")).all().get();
            awaitCopied(target, "events", 3);
            assertThat(target.varve("", "mirror", "stop").output()).contains("leaves 1 topic read-only");
            assertThat(target.values("events")).containsExactly("kept", "other", "next");
        }
    }

    @Test
    void aTopicThatIsMadeAgainAtTheSourceLeavesTheCopysGroupsAloneAndKeepsTheMirrorFromEnding(@TempDir Path directory)
            throws Exception {
        try (Cluster source = started(directory.resolve("source"));
                Cluster target = started(directory.resolve("target"))) {
            source.createTopic("events", 1, Map.of());
            source.write("events", Cluster.numbered("old", 9), Map.of());
            commit(source, "billing", 8);
            target.varve("", "mirror", "start", "--from", source.bootstrap()).lines();
            eventually().ignoreExceptions().until(() -> committed(target, "billing") == 8);

            source.admin().deleteTopics(List.of("events")).all().get();
            source.createTopic("events", 1, Map.of());
            source.write("events", List.of("new"), Map.of());
            commit(source, "billing", 1);
            // Its arrival shows that a whole round has run since that commit.
            source.createTopic("later", 1, Map.of());
            awaitCopied(target, "later", 0);
            assertThat(target.varve("", "mirror", "start", "--from", source.bootstrap(), "--throttle", "9MiB/s")
                            .lines())
                    .anyMatch(line -> line.contains("made again at the source"));
            target.varve("", "mirror", "promote", "events", "--force", "--yes").lines();
            assertThat(committed(target, "billing")).isEqualTo(8);

            target.varve("", "mirror", "promote", "later", "--quiet-for", "1ms", "--yes")
                    .lines();
            target.createTopic("taken", 1, Map.of());
            source.createTopic("taken", 1, Map.of());
            target.varve("", "mirror", "promote", "--all", "--yes").assertRefused("the topic 'taken' is not copied");
            source.admin().deleteTopics(List.of("taken")).all().get();
            assertThat(target.varve("", "mirror", "promote", "--all", "--yes").output())
                    .contains("the mirror has ended");
        }
    }
}
