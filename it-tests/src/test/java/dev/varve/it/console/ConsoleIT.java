package dev.varve.it.console;

import static dev.varve.node.testing.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Commands;
import dev.varve.it.harness.Dev;
import dev.varve.it.harness.Http;
import dev.varve.it.harness.Processes;
import dev.varve.node.testing.FreePorts;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** The console in a real browser, on {@code varve dev --demo}. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Order(3)
class ConsoleIT {
    private static final int PORT = FreePorts.reserve(30);

    @TempDir
    static Path directory;

    @AutoClose
    private static Browser browser;

    @AutoClose
    private static Dev dev;

    @BeforeAll
    static void start() throws IOException {
        browser = new Browser("http://127.0.0.1:" + (PORT + 3) + "/");
        dev = Dev.start(Processes.varve("dev", "--demo", "--dir", directory.resolve("dev"), "--port", PORT), directory);
        assertThat(dev.output()).contains("Console: http://127.0.0.1:" + (PORT + 3));
    }

    private static void varve(Object... arguments) {
        Commands.varve(Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", "127.0.0.1:" + PORT))
                        .toArray())
                .lines();
    }

    private static KafkaProducer<byte[], byte[]> producer() {
        return new KafkaProducer<>(
                Map.of("bootstrap.servers", "127.0.0.1:" + PORT), new ByteArraySerializer(), new ByteArraySerializer());
    }

    private static void find(String text) {
        browser.type("[name=find]", Keys.chord(Keys.CONTROL, "a"), text, Keys.ENTER);
    }

    @Test
    @Order(1)
    void everyPageShowsTheDemoAndFitsANarrowScreen() {
        browser.resize(360);
        Map.of(
                        "",
                        "3 of 3",
                        "topics",
                        "stock-levels",
                        "topics/page-views",
                        "page-views-2",
                        "topics/sensor-readings/0",
                        "Node 3",
                        "groups",
                        "slow-archiver",
                        "group?id=dashboard",
                        "sensor-readings-0",
                        "group?id=slow-archiver",
                        "classic protocol",
                        "faults",
                        "No fault is in force",
                        "topics/absent",
                        "does not exist")
                .forEach((page, text) -> {
                    browser.open(page);
                    browser.awaitText("main", text);
                    assertThat(browser.overflowing("html, .table, td")).as(page).isEmpty();
                });
        browser.open("group?id=slow-archiver");
        browser.awaitText("[aria-label=Members]", "sensor-readings-0");
        browser.resize(1280);
        browser.open("");
        browser.awaitText(".budget", "Node 3", "of the default budget of", "page-views", "Indexes and reserves");
        browser.open("topics");
        browser.awaitText("tbody tr:first-child", "page-views");
        browser.click("th a[href*='sort=name']");
        browser.awaitFocus("[aria-sort=ascending] a");
        assertThat(browser.texts("tbody .name")).startsWith("page-views", "sensor-readings", "stock-levels");
        browser.open("topics/absent");
        Object light = browser.script("return getComputedStyle(document.body).backgroundColor");
        browser.click("header button");
        browser.reload();
        browser.awaitText("main", "absent");
        assertThat(browser.script("return getComputedStyle(document.body).backgroundColor"))
                .isNotEqualTo(light);
    }

    @Test
    @Order(2)
    void theClusterPageNamesAThrottledClient() throws Exception {
        String id = "<i>importer</i>";
        varve("topic", "create", "imported");
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", "127.0.0.1:" + PORT))) {
            admin.alterClientQuotas(List.of(new ClientQuotaAlteration(
                            new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, id)),
                            List.of(new ClientQuotaAlteration.Op("producer_byte_rate", 10_000.0)))))
                    .all()
                    .get();
        }
        try (var producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", "127.0.0.1:" + PORT, "client.id", id),
                new ByteArraySerializer(),
                new ByteArraySerializer())) {
            browser.open("");
            eventually().untilAsserted(() -> {
                producer.send(new ProducerRecord<>("imported", new byte[15_000]))
                        .get();
                assertThat(browser.texts("[aria-label='Busiest clients'] tbody tr"))
                        .first()
                        .asString()
                        .contains(id, "producer_byte_rate");
            });
        }
        varve("topic", "delete", "imported");
    }

    @Test
    @Order(2)
    void aPartitionsPageNamesTheTransactionThatHoldsItsStableOffset() throws Exception {
        varve("topic", "create", "held");
        try (var producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", "127.0.0.1:" + PORT, "transactional.id", "<b>billing</b>"),
                new ByteArraySerializer(),
                new ByteArraySerializer())) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>("held", new byte[1])).get();

            browser.open("topics/held/0");
            browser.awaitText("#open-transaction", "The last stable offset is 0", "'<b>billing</b>'");

            producer.abortTransaction();
            browser.awaitText("main", "stable 2");
            browser.click("[data-node='1'] .segment.active");
            browser.awaitText("main", "ABORT marker");
        }
        varve("topic", "delete", "held");
    }

    @Test
    @Order(2)
    void recordsStayTextAndASegmentRollsCountsDownAndGoesOnceItsRetentionIsLowered() throws Exception {
        varve("topic", "create", "brief", "--config", "retention.ms=1h");
        String markup = "<img src=x onerror=alert(1)>";
        try (var producer = producer()) {
            producer.send(new ProducerRecord<>(
                            "brief",
                            0,
                            markup.getBytes(UTF_8),
                            new byte[] {0, -1, 16},
                            List.of(new RecordHeader("<b>h</b>", "größe".getBytes(UTF_8)))))
                    .get();
        }
        browser.open("topics/brief/0");
        browser.click("[data-node='2'] .segment.active");
        browser.awaitText(".records", markup, "00 ff 10", "<b>h</b>: größe");
        browser.awaitText("#why", "Segment 0 ages from its last arrival");
        assertThat(browser.texts("main img, main b")).isEmpty();
        find("0");
        browser.awaitText(".steps", "Offset index", "Record: offset 0");

        browser.open("topics/brief");
        browser.type("[name='retention.ms']", Keys.chord(Keys.CONTROL, "a"), "15s", Keys.ENTER);
        browser.awaitText("dialog", "retention.ms is 15s");
        browser.click("dialog [value=apply]");
        browser.awaitText("main", "The settings are changed");
        browser.awaitFocus("[name='retention.ms']");
        try (var producer = producer()) {
            producer.send(new ProducerRecord<>("brief", "fresh".getBytes(UTF_8)))
                    .get();
        }

        browser.open("topics/brief/0?node=2&segment=1");
        browser.awaitText("[data-node='2'] .segment.kept[data-base='1']", "s");

        // Just over the 5 s in which a segment is about to expire, to spare the wait.
        varve("topic", "alter", "brief", "--config", "retention.ms=6s");
        try (var producer = producer()) {
            producer.send(new ProducerRecord<>("brief", "last".getBytes(UTF_8))).get();
        }
        browser.awaitText("[data-node='2'] .segment.expiring[data-base='2']", "s");
        browser.awaitNone(".segment[data-base='1'], .segment[data-base='2']");
        browser.awaitText(".panel", "This segment is gone", "older than retention.ms");
        find("2");
        browser.awaitText("#deleted", "Offset 2 was deleted at", "older than retention.ms, then 6s");
        find("5m ago");
        browser.awaitText("#deleted", "No record is left. Offset 2 was deleted at");
    }

    @Test
    @Order(3)
    void segmentsAreChosenByKeyboardAndADeletionIsAskedAboutFirst() throws Exception {
        browser.open("topics/stock-levels/0");
        browser.awaitText("[data-node='1'] small", "segments");
        browser.type("[data-node='1'] .segment[tabindex='0']", Keys.HOME);
        browser.press(Keys.ENTER);
        browser.awaitText(".panel", "00000000000000000000.log", "item-");
        browser.click(".panel .end");
        browser.awaitFocus("[data-node='1'] .segment.compacted[data-base='0']");

        browser.open("topics/page-views/1");
        browser.click("[aria-label='Other partitions'] a:last-child");
        browser.awaitText("h1", "page-views-2");
        browser.awaitFocus("[aria-label='Other partitions'] a:last-child");

        browser.open("topics/page-views");
        browser.type("[name='retention.bytes']", Keys.chord(Keys.CONTROL, "a"), "1KiB", Keys.ENTER);
        browser.awaitText("dialog", "This deletes records now", "page-views-0");
        browser.press(Keys.ENTER);
        browser.awaitNone("dialog");
        assertThat(Http.at(PORT + 3)
                        .get("/api/v1/topics/page-views")
                        .json()
                        .get("retentionBytes")
                        .asLong())
                .isEqualTo(1 << 20);
    }

    @Test
    @Order(3)
    void onAPhoneAHeldSegmentOpensInViewAndPagesInPlaceAndItsGroupCanBeReached() throws Exception {
        varve("topic", "create", "orders", "--config", "retention.groups=billing", "--config", "segment.bytes=32KiB");
        try (var producer = producer()) {
            for (int offset = 0; offset < 2100; offset++) {
                var unused = producer.send(
                        new ProducerRecord<>("orders", ("order-" + offset).getBytes(UTF_8), new byte[10]));
            }
        }
        browser.resize(360);
        browser.open("topics/orders/0");
        browser.click("[data-node='1'] .segment.waiting[data-base='0'][title*='waits for a consumer group']");
        browser.awaitInView(".panel .facts");
        browser.awaitText(".records", "order-49");

        browser.click(".panel .pager a:last-child");
        browser.awaitText(".records", "order-99");
        Object scrolled = browser.script("return scrollY");
        browser.press(Keys.ENTER);
        browser.awaitText(".records", "order-149");
        browser.awaitFocus(".panel .pager a:last-child");
        assertThat(browser.script("return scrollY")).isEqualTo(scrolled);

        find("2,000");
        browser.awaitText(".steps", "Record: offset 2000");
        find("5m ago");
        browser.awaitText(".steps", "Time index", "Record: offset 0");
        find("20,00");
        browser.awaitText("main", "“20,00” is neither an offset");

        try (var consumer = new KafkaConsumer<>(
                Map.of(
                        "bootstrap.servers",
                        "127.0.0.1:" + PORT,
                        "group.id",
                        "newcomer",
                        "group.protocol",
                        "consumer",
                        "enable.auto.commit",
                        false),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer())) {
            consumer.subscribe(List.of("orders"));
            eventually()
                    .until(() -> consumer.poll(Duration.ofMillis(50)).isEmpty()
                            && !consumer.assignment().isEmpty());
            browser.open("group?id=newcomer");
            browser.awaitText("[aria-label=Members]", "orders-0");
            browser.awaitText("main", "The group has committed no offset");
        }

        try (Admin admin = Admin.create(Map.of("bootstrap.servers", "127.0.0.1:" + PORT))) {
            admin.alterConsumerGroupOffsets(" ", Map.of(new TopicPartition("orders", 0), new OffsetAndMetadata(100)))
                    .all()
                    .get();
        }
        browser.open("groups");
        browser.awaitText("tbody tr:first-child [data-title=Lag]", "2,000");
        browser.awaitInView("tbody tr:first-child");
        browser.click("tbody tr:first-child .name");
        browser.awaitText("[aria-label=Positions]", "orders-0", "2,000");

        browser.open("topics/orders");
        browser.type("[name='cleanup.policy']", "compact,delete", Keys.ENTER);
        browser.awaitText("dialog", "Compaction starts");
        assertThat(browser.texts("dialog [data-title=Frees]")).containsExactly("unknown");
        assertThat(browser.overflowing("dialog, dialog .table")).isEmpty();
        browser.press(Keys.ESCAPE);
        browser.resize(1280);
        varve("topic", "delete", "orders");
    }

    @Test
    @Order(3)
    void theClusterPageShowsAMirrorsProgressUntilItsCopiesAreGone() throws Exception {
        try (Cluster source = new Cluster(directory.resolve("source"), 1).start()) {
            source.createTopic("legacy", 1, Map.of());
            source.write("legacy", Cluster.numbered("old", 7), Map.of());
            varve("mirror", "start", "--from", source.bootstrap());
            browser.open("");
            browser.awaitText("#mirrors", "Mirror of " + source.bootstrap(), "legacy", "copying", "7 of 7");

            varve("mirror", "stop");
            browser.awaitText("#mirrors", "Stopped mirror", "stay read-only");
        }
        varve("topic", "delete", "legacy");
        browser.awaitNone("#mirrors h2");
    }

    @Test
    @Order(4)
    @Tag("soak")
    void wipingANodeThatIsCutOffDoesNotWaitForItToRejoin() throws Exception {
        Http http = Http.at(PORT + 3);
        awaitNoSilentNode(http);
        http.send("POST", "/api/v1/faults", "{'kind': 'cut', 'node': 3}").json();

        assertThat(http.send("POST", "/api/v1/faults", "{'kind': 'wipe', 'node': 3}")
                        .json()
                        .at("/faults/0")
                        .asText())
                .contains("Node 3 starts again with no data", "takes no connections until it hears from the cluster");

        browser.open("faults");
        browser.awaitText("#faults", "Traffic from node 1 to node 3 is cut.");
        browser.click("button.primary");
        browser.awaitText("header", "Healthy");
    }

    private static void awaitNoSilentNode(Http http) {
        http.eventually(
                "/api/v1/faults",
                faults -> assertThat(faults.get("silentNodes")).isEmpty());
    }

    @Test
    @Order(5)
    void theLeaderChangesAfterAFaultAndANodeThatIsGoneIsSaidToBe() throws Exception {
        Http http = Http.at(PORT + 3);
        int partition = http.get("/api/v1/topics/page-views")
                .json()
                .get("partitions")
                .findValuesAsText("leader")
                .indexOf("2");
        String page = "topics/page-views/" + partition;
        browser.open(page);
        browser.awaitText("[data-node='2']", "leader");

        browser.open("faults");
        browser.click("[name=node] [value='2']");
        browser.click("form button");
        browser.awaitText("#faults", "Node 2 is down.");
        browser.awaitFocus("form button");
        browser.open(page);
        browser.awaitText("[data-node='2']", "Node 2 cannot be reached.");
        browser.awaitText("[data-node='1'] .who, [data-node='3'] .who", "leader");
        theTimelineTellsOfTheElectionAmongTheRolls();
        browser.open("");
        browser.awaitText("main", "2 of 3", "Node 2 cannot be reached.");

        browser.open("faults");
        browser.click("button.primary");
        browser.awaitText("header", "Healthy");
        // A cut takes the peer link down, and must still be healed from here.
        awaitNoSilentNode(http);
        http.send("POST", "/api/v1/faults", "{'kind': 'cut', 'node': 3}").json();
        browser.awaitText("#faults", "Traffic from node 3 to node 1 is cut.");
        browser.awaitText("header", "Degraded");
        browser.click("button.primary");
        browser.awaitText("header", "Healthy");

        browser.open("topics");
        browser.awaitText("main", "page-views");
        varve("fault", "kill", 1);
        browser.awaitText("main", "This node does not answer", "node 3", "page-views");
    }

    private static void theTimelineTellsOfTheElectionAmongTheRolls() {
        browser.awaitText(".history", "Node 2 cannot be reached, so its part is missing");
        browser.awaitText(".lane strong", "Node 1\nNode 2\nNode 3\nFaults");
        browser.awaitText(".events", "because it cannot reach the leader, node 2", "Leads epoch");

        browser.type(".timeline [tabindex='0']", Keys.ARROW_DOWN, Keys.END);
        browser.awaitFocus("[data-lane='Node 1'] .thin a");
        browser.press(Keys.ENTER);
        browser.awaitText(".history .pager", "routine event");
        browser.click(".events .opens");
        browser.awaitInView(".panel h2");

        browser.click("[data-lane=Faults] a");
        browser.awaitText(".events", "Injected: node 2 is down.");
        browser.click("[aria-label='Zoom the history'] a");
        browser.awaitText("[aria-label='Zoom the history'] [aria-disabled=false]", "Out", "All");
        browser.awaitText("[data-lane=Faults]", "!");
        browser.resize(360);
        eventually().until(() -> browser.overflowing("html, .history").isEmpty());
        browser.resize(1280);
    }
}
