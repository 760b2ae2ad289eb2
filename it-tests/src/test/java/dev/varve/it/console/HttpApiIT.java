package dev.varve.it.console;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import dev.varve.it.harness.SharedCluster;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(SharedCluster.class)
class HttpApiIT {
    private final Cluster cluster;
    private final Http http;

    HttpApiIT(Cluster cluster) {
        this.cluster = cluster;
        this.http = cluster.node(1).http();
    }

    private String fill(String topic, Map<String, String> settings) throws Exception {
        cluster.createTopic(topic, 1, settings);
        cluster.write(topic, Cluster.numbered("x".repeat(200), 120), Map.of("batch.size", 1));
        String partition = "/api/v1/topics/" + topic + "/partitions/0";
        http.eventually(
                partition,
                found -> assertThat(found.get("replicas").findValuesAsText("commitOffset"))
                        .containsExactly("120", "120", "120"));
        return partition;
    }

    @Test
    void anyNodeShowsEveryReplicasSegmentsIndexesAndRecords() throws Exception {
        String partition = fill("http-pages", Map.of("segment.bytes", "20000", "index.interval.bytes", "500"));
        JsonNode segments = http.get(partition).json().at("/replicas/2/segments");
        assertThat(segments.findValuesAsText("rolled")).containsExactly("size", "active");
        long second = segments.at("/1/baseOffset").asLong();

        JsonNode page = http.get(partition + "/nodes/3/segments/0").json();
        assertThat(page.get("batches")).hasSize(50);
        assertThat(page.at("/batches/7/records/0/value/text").asText()).endsWith("x-7");
        JsonNode rest = http.get(partition + "/nodes/3/segments/0?offset=" + page.get("nextOffset"))
                .json();
        assertThat(rest.get("batches")).hasSize((int) second - 50);
        assertThat(rest.get("nextOffset").isNull()).isTrue();
        JsonNode entry = page.at("/offsetIndex/0");
        assertThat(page.at("/batches/" + entry.get("offset") + "/batch/position"))
                .isEqualTo(entry.get("position"));
        // The active segment's entries are still in memory.
        assertThat(http.get(partition + "/nodes/2/segments/" + second).json().get("offsetIndex"))
                .isNotEmpty();

        JsonNode found = http.get(partition + "/nodes/2/locate?offset=119").json();
        assertThat(found.at("/location/segment").asLong()).isEqualTo(second);
        assertThat(found.get("steps")).hasSize(4);
        assertThat(http.get(partition + "/nodes/1/locate?time=1h+ago")
                        .json()
                        .at("/location/offset")
                        .asLong(-1))
                .isZero();
        assertThat(http.get(partition + "/nodes/1/locate?offset=120")
                        .json()
                        .get("reason")
                        .asText())
                .startsWith("No record");
        assertThat(http.get(partition + "/explain?offset=5").json().get("state").asText())
                .isEqualTo("present");
    }

    @Test
    void aChangeThatWouldDeleteNeedsConsentAndRollsAndDeletionsAreLoggedAndCounted() throws Exception {
        String partition = fill("http-trim", Map.of("segment.bytes", "2048"));
        String retention = "/api/v1/topics/http-trim/retention";
        String change = "{'settings': {'retention.bytes': '10KiB'}";
        JsonNode dryRun =
                http.send("POST", retention + "/dry-run", change + "}").json();
        assertThat(dryRun.get("deletes").asBoolean()).isTrue();
        http.send("PUT", retention, change + "}").assertRefused(409, "would delete records");
        assertThat(http.get("/api/v1/topics/http-trim")
                        .json()
                        .get("retentionBytes")
                        .isNull())
                .isTrue();

        http.send("PUT", retention, change + ", 'confirmDeletion': true}").json();
        http.eventually(
                partition, now -> assertThat(now.get("logStart")).isEqualTo(dryRun.at("/partitions/0/toOffset")));
        cluster.node(1).awaitLog("http-trim-0: deletes offsets 0 to ");
        long rolls = cluster.node(1)
                .log()
                .lines()
                .filter(line -> line.contains("http-trim-0: rolls the segment"))
                .count();
        assertThat(rolls).isGreaterThan(10);
        assertThat(http.get("/metrics").text())
                .contains(
                        "varve_segments_rolled_total{topic=\"http-trim\"} " + rolls + ".0",
                        "varve_retention_limit_bytes{topic=\"http-trim\"} 10240.0");
        assertThat(cluster.leaderOf("http-trim").http().get("/metrics").text())
                .contains(
                        "varve_records_in_total{topic=\"http-trim\"} 120.0",
                        "varve_request_seconds_count{api=\"Produce\"}");

        assertThat(http.send("PUT", retention, "{'settings': {'retention.bytes': null}}")
                        .json()
                        .at("/settings/retention.bytes")
                        .asText())
                .isEqualTo("-1");
    }

    @Test
    void topicsWarnOfRecordsThatArriveExpiredAndOfDataPastItsLimit() throws Exception {
        cluster.createTopic("http-stale", 1, Map.of("retention.ms", "60000", "retention.timestamp.source", "record"));
        // Kafka's rules delete only at their next check, which is minutes away.
        cluster.createTopic(
                "http-late",
                1,
                Map.of("retention.bytes", "1000", "segment.bytes", "1024", "retention.slack.ratio", "-1"));
        try (var producer = cluster.producer(Map.of())) {
            producer.send(new ProducerRecord<>("http-stale", 0, 1000L, "k", "v"))
                    .get();
        }
        cluster.write("http-late", Cluster.numbered("x".repeat(600), 5), Map.of("batch.size", 1));
        http.eventually(
                "/api/v1/topics/http-stale",
                topic -> assertThat(topic.findValuesAsText("kind")).contains("arriving_expired"));
        http.eventually(
                "/api/v1/topics/http-late",
                topic -> assertThat(topic.findValuesAsText("kind")).contains("past_limit"));
    }

    @Test
    void aGroupsLagIsSeenFromAnyNodeWhateverItsName() throws Exception {
        String partition = fill("http-lag", Map.of());
        String group = "../a b&<c>";
        cluster.admin()
                .alterConsumerGroupOffsets(group, Map.of(new TopicPartition("http-lag", 0), new OffsetAndMetadata(100)))
                .all()
                .get();
        for (Server node : cluster.nodes) {
            node.http()
                    .eventually(
                            "/api/v1/group?id=" + URLEncoder.encode(group, UTF_8),
                            found -> assertThat(found.get("lag").asLong()).isEqualTo(20));
        }
        http.eventually(
                "/api/v1/groups",
                all -> assertThat(all.get("groups"))
                        .anyMatch(each -> each.get("group").asText().equals(group)
                                && each.get("lag").asLong() == 20));
        assertThat(http.get(partition).json().get("groups").toString())
                .isEqualTo("[{\"group\":\"../a b&<c>\",\"offset\":100}]");
    }

    @Test
    void mistakesAndOtherSitesAreRefusedWithTheReason() throws Exception {
        cluster.createTopic("http-bad", 1, Map.of());
        String topic = "/api/v1/topics/http-bad";
        http.get("/api/v1/topics/absent").assertRefused(404, "'absent' does not exist");
        http.get(topic + "/partitions/1").assertRefused(404, "partitions 0 to 0");
        http.get(topic + "/partitions/-1").assertRefused(400, "whole number");
        http.get(topic + "/partitions/0/nodes/9/segments/0").assertRefused(404, "is on the nodes");
        http.get(topic + "/partitions/0/nodes/1/segments/5").assertRefused(404, "no segment that begins at offset 5");
        http.get(topic + "/partitions/0/nodes/1/locate?time=soon").assertRefused(400, "time is 'soon'");
        assertThat(http.get("/?name=../../../../varve-node.conf").text())
                .isEqualTo(http.get("/").text());
        http.get("/api/v1/nothing").assertRefused(404, "no such route");
        http.get("/api/v1/faults").assertRefused(403, "faults.enable");
        http.send("PUT", topic + "/retention", "{'settings': {'retention.ms': 'long'}}")
                .assertRefused(400, "retention.ms is 'long'");
        http.send("PUT", topic + "/retention", "{'settings': {'flush.ms': '1'}}")
                .assertRefused(400, "not a retention setting");
        http.send("PUT", topic + "/retention", "{'setings': {}}").assertRefused(400, "'setings'");
        http.send("PUT", topic + "/retention", "[").assertRefused(400, "JSON object");
        http.send("PUT", topic + "/retention", "x".repeat(70_000)).assertRefused(413, "65536 bytes");
        http.with("Origin", "https://other.example").get(topic).assertRefused(403, "other sites");
        http.with("Host", "rebound.example").get(topic).assertRefused(403, "Host");
        http.with("Content-Type", "text/plain")
                .send("POST", topic + "/retention/dry-run", "{}")
                .assertRefused(415, "application/json");
    }

    @Test
    void theManualAndTheAlertRulesNameJustTheMetricsThatANodeHas() throws Exception {
        fill("http-names", Map.of("retention.groups", "http-misspelt"));
        assertThat(http.get("/health").json().get("status").asText()).isEqualTo("up");
        assertThat(http.get("/ready").json().get("status").asText()).isEqualTo("ready");
        Server leader = cluster.leaderOf("http-names");
        cluster.admin()
                .alterConsumerGroupOffsets(
                        cluster.groupCoordinatedBy(leader, "http-names"),
                        Map.of(new TopicPartition("http-names", 0), new OffsetAndMetadata(0)))
                .all()
                .get();
        Set<String> served = new HashSet<>(eventually()
                .until(
                        () -> metricsIn(leader.http().get("/metrics").text()),
                        names -> names.contains("varve_hold_warning")));
        Set<String> documented = metricsIn(Files.readString(Processes.ROOT.resolve("docs/monitoring.md")));
        // Only a node with a mirror or a certificate has these, so MirrorIT and KeyRotationIT check them.
        documented.stream()
                .filter(name -> name.matches("varve_(mirror|certificate)_.*"))
                .forEach(served::add);
        assertThat(documented).isEqualTo(served);
        assertThat(metricsIn(Files.readString(Processes.ROOT.resolve("cli/src/dist/config/alerts.yml"))))
                .isNotEmpty()
                .isSubsetOf(served);
    }

    @Test
    void nodesThatStartTogetherWithNoHttpPortEachGetOne(@TempDir Path directory) throws Exception {
        try (Cluster pair = new Cluster(directory, 2)) {
            pair.nodes.forEach(node -> node.settings.remove("http.port"));
            pair.start();

            Set<Integer> ports = new HashSet<>();
            for (Server node : pair.nodes) {
                node.awaitLog("serves its console");
                int port = Pattern.compile("serves its console at http://127.0.0.1:([0-9]+)")
                        .matcher(node.log())
                        .results()
                        .mapToInt(found -> Integer.parseInt(found.group(1)))
                        .findFirst()
                        .orElseThrow();
                assertThat(Http.at(port).get("/health").status()).isEqualTo(200);
                ports.add(port);
            }
            assertThat(ports).hasSize(2);
        }
    }

    private static Set<String> metricsIn(String text) {
        return Pattern.compile("varve_[a-z_]+")
                .matcher(text)
                .results()
                .map(found -> found.group().replaceFirst("_(bucket|count|sum)$", ""))
                .collect(toSet());
    }
}
