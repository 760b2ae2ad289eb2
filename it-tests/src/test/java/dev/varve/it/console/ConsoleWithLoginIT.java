package dev.varve.it.console;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Server;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/**
 * What the console and the commands say while things go wrong, on three nodes that need a login. Node 1, which serves the
 * console, and node 3 are {@code varve server} processes. The tests share the cluster, and the later ones stop its nodes.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("soak")
class ConsoleWithLoginIT {
    private static final String LOGIN = "ann:secret";
    private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required ";
    private static final Map<String, Object> CLIENT = Map.of(
            "security.protocol", "SASL_PLAINTEXT",
            "sasl.mechanism", "PLAIN",
            "sasl.jaas.config", PLAIN + "username=\"ann\" password=\"secret\";");
    private static final int OFFSET_PARTITIONS = 5;
    private static final int WIDE_PARTITIONS = 10;

    @TempDir
    static Path directory;

    @AutoClose
    private static Browser browser;

    @AutoClose
    private static KafkaProducer<String, String> producer;

    @AutoClose
    private static Admin admin;

    @AutoClose
    private static Cluster cluster;

    private static Http http;

    @BeforeAll
    static void start() throws Exception {
        cluster = new Cluster(directory, 3).withProcesses(1, 3);
        for (Server node : cluster.nodes) {
            node.settings.putAll(Map.of(
                    "listeners",
                    "SASL_PLAINTEXT://" + node.address() + ",CONTROLLER://127.0.0.1:" + (node.port + 1),
                    "sasl.enabled.mechanisms",
                    "PLAIN",
                    "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                    PLAIN + "user_ann=\"secret\";",
                    "offsets.topic.num.partitions",
                    OFFSET_PARTITIONS,
                    "leader.imbalance.check.interval.seconds",
                    1,
                    "faults.enable",
                    true));
        }
        cluster.start();
        http = cluster.node(1)
                .http()
                .with(
                        "Authorization",
                        "Basic " + Base64.getEncoder().encodeToString(LOGIN.getBytes(StandardCharsets.UTF_8)));
        browser = new Browser("http://" + LOGIN + "@" + http.root().getAuthority() + "/");
        producer = cluster.producer(CLIENT);
        Map<String, Object> settings = new HashMap<>(CLIENT);
        settings.put("bootstrap.servers", cluster.bootstrap());
        admin = Admin.create(settings);
        Files.write(
                directory.resolve("client"),
                CLIENT.entrySet().stream().map(String::valueOf).toList());
        admin.createTopics(List.of(
                        new NewTopic("big", 1, (short) 3),
                        new NewTopic("wide", WIDE_PARTITIONS, (short) 3),
                        new NewTopic("orders", Map.of(0, List.of(1, 2, 3))),
                        new NewTopic("solo", Map.of(0, List.of(3))),
                        new NewTopic("keys", Map.of(0, List.of(1))).configs(Map.of("segment.bytes", "1024")),
                        new NewTopic("tight", Map.of(0, List.of(1))).configs(Map.of("retention.bytes", "102400")),
                        new NewTopic("blink", Map.of(0, List.of(1))).configs(Map.of("retention.ms", "400"))))
                .all()
                .get();
        write("solo", 0, 400);
        write("orders", 0, 400);
        commit("billing", "solo");
        commit("shipping", "orders");
        awaitHealth();
    }

    private static void write(String topic, int partition, int records) throws Exception {
        for (Future<?> sent : IntStream.range(0, records)
                .mapToObj(at -> producer.send(new ProducerRecord<>(topic, partition, null, "x".repeat(1000))))
                .toList()) {
            sent.get();
        }
    }

    private static void commit(String group, String topic) throws Exception {
        admin.alterConsumerGroupOffsets(group, Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(0)))
                .all()
                .get();
    }

    private static void awaitHealth() {
        http.eventually(
                "/api/v1/cluster", status -> assertThat(status.get("problems")).isEmpty());
        http.eventually(
                "/api/v1/faults",
                faults -> assertThat(faults.get("silentNodes")).isEmpty());
    }

    private static Processes.Result varve(Object... arguments) {
        return cluster.varve(
                "",
                Stream.concat(Stream.of(arguments), Stream.of("--command-config", directory.resolve("client")))
                        .toArray());
    }

    private static void inject(String fault) throws Exception {
        http.send("POST", "/api/v1/faults", fault).json();
    }

    private static JsonNode topic(String name) throws Exception {
        return http.get("/api/v1/topics/" + name).json();
    }

    private static void dryRun(String topic, String setting, String value) {
        browser.open("topics/" + topic);
        browser.awaitText("h1", topic);
        browser.type("[name='" + setting + "']", Keys.chord(Keys.CONTROL, "a"), value, Keys.ENTER);
    }

    /** The estimate and the bound for the last offset that goes, in a dialog about one partition. */
    private static List<Long> shownEnds() {
        return Pattern.compile("[0-9,]+(?= go|$)")
                .matcher(browser.texts("dialog td").get(1))
                .results()
                .map(found -> Long.valueOf(found.group().replace(",", "")))
                .toList();
    }

    @Test
    @Order(1)
    void aDryRunCountsTheActiveSegmentAndAConfirmationCoversOnlyWhatWasShown() throws Exception {
        write("big", 0, 1000);
        dryRun("big", "retention.bytes", "200KiB");
        browser.awaitText("dialog", "This deletes records now", "Offsets 0 to");
        long first = shownEnds().get(0);

        write("big", 0, 500);
        browser.click("dialog [value=apply]");
        browser.awaitText("dialog", "Nothing was changed");
        assertThat(topic("big").get("retentionBytes").isNull()).isTrue();
        List<Long> second = shownEnds();
        assertThat(second.get(0)).isGreaterThan(first);

        browser.click("dialog [value=apply]");
        browser.awaitText("main", "The settings are changed");
        http.eventually(
                "/api/v1/topics/big",
                big -> assertThat(big.get("bytes").asLong()).isLessThanOrEqualTo(3 * (200 << 10)));
        assertThat(topic("big").at("/partitions/0/logStart").asLong())
                .isCloseTo(second.get(0), within(50L))
                .isLessThanOrEqualTo(second.get(1) + 1);

        http.send("PUT", "/api/v1/topics/big/retention", "{'settings': {'retention.bytes': '1GiB'}}")
                .json();
        browser.awaitNone(".notice.good");
    }

    @Test
    @Order(2)
    void aChangeThatHasBecomeHarmfulIsAskedAboutAgainWithEveryPartition() throws Exception {
        dryRun("wide", "retention.bytes", "20KiB");
        browser.awaitText("dialog", "This deletes nothing now");
        for (int partition = 0; partition < WIDE_PARTITIONS; partition++) {
            write("wide", partition, 60);
        }
        browser.click("dialog [value=apply]");

        browser.awaitText("dialog", "This deletes records now", "Nothing was changed");
        browser.screenshot("dry-run");
        assertThat(browser.texts("dialog tbody tr")).hasSize(WIDE_PARTITIONS);
        assertThat(browser.texts("body").get(0)).doesNotContain("confirmDeletion");

        // A topic that is written to all the time could otherwise never be changed.
        write("wide", 0, 60);
        browser.click("dialog [value=unbound]");
        browser.awaitText("main", "The settings are changed");
    }

    @Test
    @Order(3)
    void aDurationUnderASecondIsNotZero() {
        browser.open("topics/blink");
        browser.awaitText(".stats", "400ms");
    }

    @Test
    @Order(4)
    void theListOfGroupsFlagsOneThatRetentionIsAboutToOvertake() throws Exception {
        for (int record = 0; record < 80; record += 2) {
            write("tight", 0, 2);
        }
        commit("archiver", "tight");
        browser.open("groups?filter=archiver");
        browser.awaitText("tbody", "at risk from retention", "80");
        browser.open("groups?filter=shipping");
        browser.awaitText("tbody", "400");
        assertThat(browser.texts("tbody .badge.bad")).isEmpty();
    }

    @Test
    @Order(5)
    void anAnswerOfFindAndALinkToARecordFollowTheLog() throws Exception {
        browser.open("topics/keys/0");
        browser.type("[name=find]", "9", Keys.ENTER);
        browser.awaitText("main", "No record");
        for (int offset = 0; offset < 20; offset++) {
            String key = offset == 9 ? "kept" : "churn";
            producer.send(new ProducerRecord<>("keys", key, key + "x".repeat(400)))
                    .get();
        }
        browser.type("[name=find]", Keys.ENTER);
        browser.click(".steps + a");
        browser.awaitText(".records", "keptxxx");
        assertThat(browser.texts(".panel h2").get(0)).doesNotContain("00000000000000000000.log");

        String merge = "'cleanup.policy': 'compact', 'segment.bytes': '1MiB', 'min.cleanable.dirty.ratio': '0'";
        http.send("PUT", "/api/v1/topics/keys/retention", "{'settings': {" + merge + "}, 'confirmDeletion': true}")
                .json();
        browser.awaitText(".panel", "00000000000000000000.log", "keptxxx");
        browser.awaitText(".steps", "00000000000000000000");
    }

    @Test
    @Order(6)
    void aFailedDiskMarksItsNodeAndCountsItsReplicasAsOutOfSync() throws Exception {
        browser.open("faults");
        browser.click("[name=kind] [value=fail-disk]");
        browser.click("[name=node] [value='2']");
        browser.click("form button");
        browser.awaitText("main", "Injected. The disk of node 2 fails.");

        int replicated = WIDE_PARTITIONS + 2 + OFFSET_PARTITIONS;
        http.eventually(
                "/api/v1/cluster",
                status -> assertThat(status.at("/partitions/underReplicated").asInt())
                        .isEqualTo(replicated));
        http.eventually(
                "/api/v1/topics/orders",
                orders ->
                        assertThat(orders.at("/partitions/0/inSync").toString()).isEqualTo("[1,3]"));
        assertThat(cluster.node(2)
                        .http()
                        .with("Authorization", http.headers().get("Authorization"))
                        .get("/metrics")
                        .text())
                .contains("varve_partitions_under_replicated{topic=\"orders\"} 1.0");
        browser.open("");
        browser.awaitText("tbody .badge.bad", "a disk has failed");
        browser.awaitText(
                "[aria-label=Problems]",
                replicated + " partitions not in sync on node 2: big-0, orders-0",
                OFFSET_PARTITIONS + " internal");
        assertThat(browser.texts("main").get(0)).doesNotContain("__consumer_offsets", "Never\nRetention");
        browser.screenshot("failed-disk");

        browser.open("faults");
        browser.click("button.primary");
        browser.awaitText("main", "Healed.");
        awaitHealth();
    }

    @Test
    @Order(7)
    void aMessageGoesWhenItStopsBeingTrueAndHealingNamesASilentNode() throws Exception {
        browser.open("faults");
        inject("{'kind': 'skew', 'node': 3, 'by': '1s'}");
        browser.awaitText("#faults", "The clock of node 3");
        browser.awaitNone(".notice.good");

        cluster.node(3).signal("STOP");
        browser.awaitText("main", "No answer from node 3");
        browser.click("button.primary");
        browser.awaitText("#outcome", "Faults may remain on node 3");
        Processes.Result heal = varve("fault", "heal");
        assertThat(heal.errors()).contains("node 3 may still have faults");
        assertThat(heal.status()).isEqualTo(3);
    }

    @Test
    @Order(8)
    void figuresThatOnlyADeadNodeHasAreUnknown() {
        cluster.node(3).kill();
        browser.open("groups?filter=billing");
        browser.awaitText("tbody", "unknown");
        browser.open("group?id=billing");
        browser.awaitText(".stat", "Lag\nunknown");
        browser.screenshot("unknown-lag");
        browser.open("topics/solo");
        browser.awaitText(".stat", "On disk\nunknown");
        browser.open("topics/orders");
        browser.awaitText(".stat", "On disk\nat least");
        browser.awaitText("header", "Unavailable");

        Processes.Result group = varve("group", "describe", "billing");
        assertThat(group.output()).contains("lag unknown");
        assertThat(group.status()).isEqualTo(3);
        assertThat(varve("cluster", "status").output())
                .contains("solo-0 has no leader", "not in sync on node 3: big-0", "Unavailable")
                .doesNotContain("__consumer_offsets");
    }

    @Test
    @Order(9)
    void raisingALimitWithANodeDownIsHarmlessAndLoweringOneIsNot() {
        dryRun("orders", "retention.ms", "1d");
        browser.awaitText("dialog", "This may delete records", "Apply anyway");
        browser.press(Keys.ESCAPE);
        browser.awaitNone("dialog");

        dryRun("orders", "retention.ms", "30d");
        browser.awaitText("dialog", "This deletes nothing now");
        assertThat(browser.texts("dialog [value=apply]")).containsExactly("Apply");
        browser.click("dialog [value=apply]");
        browser.awaitText("main", "The settings are changed");
    }

    @Test
    @Order(10)
    void dumpLeavesOutATailThatOnlyTheLeaderHas() throws Exception {
        Path replica = cluster.node(1).data.resolve("orders-0");
        http.eventually(
                "/api/v1/topics/orders",
                orders -> assertThat(orders.at("/partitions/0/leader").asInt()).isEqualTo(1));
        inject("{'kind': 'drop', 'node': 1, 'peer': 2}");
        Map<String, Object> settings = new HashMap<>(CLIENT);
        settings.put("acks", "1");
        try (var leaderOnly = cluster.producer(settings)) {
            leaderOnly.send(new ProducerRecord<>("orders", "never committed")).get();
        }

        Processes.Result dump = Commands.varve("dump", replica, "--records");

        assertThat(dump.lines()).hasSize(400);
        assertThat(dump.errors()).contains("left out 1 record at offsets 400 to 400", "--include-uncommitted");
    }

    @Test
    @Order(11)
    void aCutBesideADeadNodeSaysWhatItDidAndTheLostMajorityShows() {
        browser.open("faults");
        browser.click("[name=kind] [value=cut]");
        browser.click("[name=node] [value='2']");
        browser.click("form button");
        browser.awaitText(
                "#outcome", "Injected in part", "Traffic from node 1 to node 2 is cut.", "node 3 cannot be reached");
        browser.awaitText("header", "No majority");
        browser.screenshot("cut");

        Processes.Result cut = varve("fault", "cut", 1);
        assertThat(cut.output()).contains("Traffic from node 1 to node 3 is cut.");
        assertThat(cut.errors()).contains("not confirmed that traffic from node 3 to node 1 is cut");
        assertThat(cut.status()).isEqualTo(3);

        browser.open("topics/orders/0");
        browser.awaitText("main", "commit unknown");
        browser.open("");
        browser.awaitText("[aria-label=Problems]", "no majority without nodes 2, 3");
        browser.screenshot("no-majority");
    }

    @Test
    @Order(12)
    void aFrozenNodeIsNoticedBeforeItsRequestsTimeOutAndTheOtherConsolesAreOffered() {
        browser.open("");
        browser.awaitText("main", "1 of 3");
        browser.script("""
                const timeout = AbortSignal.timeout.bind(AbortSignal);
                AbortSignal.timeout = ms => ms < 5000 ? timeout(ms) : void (window.patched = true)""");
        eventually().until(() -> browser.script("return window.patched") != null);
        cluster.node(1).signal("STOP");

        browser.awaitText("main", "This node does not answer", "Try node 2 or node 3");
        browser.awaitText("header", "No answer");
    }
}
