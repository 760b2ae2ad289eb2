package dev.varve.it.faults;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Processes;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.embedded.EmbeddedCluster;
import dev.varve.node.testing.Waiting;
import dev.varve.node.testing.Wire;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.net.InetAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What one stalled partition, full disk or waiting fetch costs the other clients of node 1, which leads every topic here. */
class StalledPartitionIT {
    private static final int CONNECTIONS = 32;
    private static final int MAX_CONNECTIONS = 2 * CONNECTIONS;
    private static final int WRITES_EACH = 5;
    private static final int WRITE_BYTES = 1_000_000;

    @TempDir
    static Path directory;

    private static EmbeddedCluster cluster;
    private static Admin admin;
    private static Address node;

    private final ExecutorService senders = Executors.newCachedThreadPool();

    @BeforeAll
    static void start() throws IOException {
        // Only healing is to end a stall.
        cluster = EmbeddedCluster.start(
                directory,
                2,
                Map.of(
                        "faults.enable",
                        "true",
                        "max.connections.per.ip",
                        String.valueOf(MAX_CONNECTIONS),
                        "replica.lag.time.max.ms",
                        "600000",
                        "disk.timeout.ms",
                        "600000"));
        node = Address.parse(cluster.bootstrapServers().split(",", -1)[0]).orElseThrow();
        admin = Admin.create(Map.of("bootstrap.servers", cluster.bootstrapServers()));
    }

    @AfterEach
    void heal() throws IOException {
        ask(AdminRequest.newBuilder().setFault(FaultRequest.newBuilder().setHeal(true)));
        senders.shutdown();
    }

    @AfterAll
    static void stop() {
        admin.close();
        cluster.close();
    }

    @Test
    void writesThatWaitForAFollowerHoldUpNoOtherClient() throws Exception {
        create("unreplicated", List.of(1, 2), Map.of());
        create("healthy", List.of(1), Map.of());
        inject(Fault.newBuilder().setKind(Fault.Kind.DROP).setPeerId(2).setShare(1));

        List<Future<List<Long>>> stalled = flood("unreplicated");
        Path segment = directory.resolve("node-1/unreplicated-0/00000000000000000000.log");
        eventually().until(() -> Files.size(segment) > (long) CONNECTIONS * WRITES_EACH * WRITE_BYTES);
        try (Wire wire = new Wire(node.port())) {
            assertThat(wire.write("healthy", now("a")).errorCode()).isZero();
            assertServesMetadataAndFetches(wire, "healthy");
        }

        assertAllAreWrittenInOrderOnceHealed(stalled);
    }

    @Test
    void aClientCannotPileUpWaitingWritesByConnectingAgain() throws Exception {
        create("abandoned", List.of(1, 2), Map.of());
        inject(Fault.newBuilder().setKind(Fault.Kind.DROP).setPeerId(2).setShare(1));
        InetAddress client = InetAddress.getByName("127.0.0.2");
        for (int count = 0; count < MAX_CONNECTIONS; count++) {
            try (Wire wire = new Wire(node.port(), client)) {
                wire.send(Wire.produce("abandoned", now("a")).setTimeoutMs(600_000), 9);
                wire.hangUp();
            }
        }
        Callable<Boolean> isAdmitted = () -> {
            try (Wire wire = new Wire(node.port(), client)) {
                wire.send(new MetadataRequestData(), 12);
                return !wire.isClosedByNode();
            } catch (SocketException reset) {
                return false;
            }
        };

        assertThat(isAdmitted.call()).isFalse();
        heal();
        eventually().until(isAdmitted);
    }

    /** A buffered topic's first write waits for an fsync, and the replica queues all that follows. */
    @Test
    void writesThatWaitForTheDiskTakeOnlyTheirPartitionsShareAndStatusSaysSo() throws Exception {
        create("queued", List.of(1), Map.of("flush.messages", "1000000"));
        create("beside", List.of(1), Map.of());
        try (Wire wire = new Wire(node.port())) {
            assertThat(wire.write("beside", now("a")).errorCode()).isZero();
            inject(Fault.newBuilder().setKind(Fault.Kind.SLOW_DISK).setMillis(60_000));

            List<Future<List<Long>>> stalled = flood("queued");
            eventually()
                    .untilAsserted(() -> assertThat(
                                    ask(AdminRequest.newBuilder().setStatus(StatusRequest.getDefaultInstance()))
                                            .getStatus()
                                            .getNodes(0)
                                            .getLimitsList())
                            .anySatisfy(limit -> assertThat(limit.getEffect()).contains("queued-0")));
            var unsynced = Wire.produce("beside", now("x".repeat(WRITE_BYTES))).setAcks((short) 1);
            assertThat(Wire.only(wire.call(unsynced, 9, new ProduceResponseData()))
                            .errorCode())
                    .isZero();
            assertServesMetadataAndFetches(wire, "beside");

            assertAllAreWrittenInOrderOnceHealed(stalled);
        }
    }

    @Test
    void everyClientRetriesAWriteUntilAFullDiskHasRoom() throws Exception {
        Path python = Path.of("/usr/bin/python3");
        Processes.require(
                Processes.run(Processes.command(python, "-c", "import kafka")).status() == 0, "python3-kafka");
        create("full", List.of(1), Map.of());
        Path pythonLog = directory.resolve("python.log");
        Path kcatLog = directory.resolve("kcat.log");
        List<Process> clients = new ArrayList<>();
        try (Wire wire = new Wire(node.port());
                var java = new KafkaProducer<>(
                        Map.<String, Object>of("bootstrap.servers", node.toString()),
                        new StringSerializer(),
                        new StringSerializer())) {
            java.send(new ProducerRecord<>("full", "before")).get();
            inject(Fault.newBuilder().setKind(Fault.Kind.FILL_DISK));
            // A write that finds the disk full before the node does makes the replica reopen.
            eventually()
                    .until(
                            () -> Errors.forCode(
                                    wire.write("full", now("probe")).errorCode()),
                            error -> error != Errors.NONE && error != Errors.NOT_LEADER_OR_FOLLOWER);
            assertThat(wire.write("full", now("probe")))
                    .extracting(answer -> Errors.forCode(answer.errorCode()), answer -> answer.errorMessage())
                    .containsExactly(Errors.NOT_ENOUGH_REPLICAS, "The leader's disk is full.");

            var sent = java.send(new ProducerRecord<>("full", "java"));
            clients.add(Processes.command(
                            python, Processes.ROOT.resolve("it-tests/src/test/resources/python/retry.py"), node, "full")
                    .redirectError(pythonLog.toFile())
                    .start());
            clients.add(Processes.kcat("-P", "-b", node, "-t", "full", "-d", "msg")
                    .redirectInput(Files.writeString(directory.resolve("input"), "kcat\n")
                            .toFile())
                    .redirectError(kcatLog.toFile())
                    .start());
            eventually().untilAsserted(() -> {
                assertThat(pythonLog).content().contains("NotEnoughReplicasError");
                assertThat(kcatLog).content().contains("Not enough in-sync replicas");
                assertThat(java.metrics())
                        .anySatisfy((name, metric) -> assertThat(
                                        name.name().equals("record-retry-total") && (double) metric.metricValue() > 0)
                                .isTrue());
            });
            heal();

            sent.get();
            eventually().until(() -> clients.stream().noneMatch(Process::isAlive));
            assertThat(clients).extracting(Process::exitValue).containsOnly(0);
            assertThat(Batches.values(ByteBuffer.wrap(
                                    Files.readAllBytes(directory.resolve("node-1/full-0/00000000000000000000.log"))))
                            .values())
                    .containsOnlyOnce("java", "python", "kcat");
        } finally {
            clients.forEach(Process::destroyForcibly);
        }
    }

    /** Each connection sends all of its writes before it reads an answer, and gives their offsets. */
    private List<Future<List<Long>>> flood(String topic) {
        ByteBuffer batch = now("x".repeat(WRITE_BYTES));
        return Stream.generate(() -> senders.submit(() -> {
                    List<Long> offsets = new ArrayList<>();
                    try (Wire wire = new Wire(node.port())) {
                        for (int count = 0; count < WRITES_EACH; count++) {
                            wire.send(Wire.produce(topic, batch.duplicate()).setTimeoutMs(600_000), 9);
                        }
                        while (offsets.size() < WRITES_EACH) {
                            offsets.add(Wire.only(wire.receive(9, new ProduceResponseData()))
                                    .baseOffset());
                        }
                    }
                    return offsets;
                }))
                .limit(CONNECTIONS)
                .toList();
    }

    private void assertAllAreWrittenInOrderOnceHealed(List<Future<List<Long>>> stalled) throws Exception {
        assertThat(stalled).noneMatch(Future::isDone);
        heal();
        for (Future<List<Long>> offsets : stalled) {
            assertThat(offsets.get()).isSorted().doesNotContain(-1L);
        }
    }

    private static void assertServesMetadataAndFetches(Wire wire, String topic) throws IOException {
        assertThat(wire.call(new MetadataRequestData(), 12, new MetadataResponseData())
                        .brokers())
                .hasSize(2);
        assertThat(Wire.only(wire.call(Wire.fetch(topic, 0), 12, new FetchResponseData()))
                        .records()
                        .sizeInBytes())
                .isPositive();
    }

    private static ByteBuffer now(String value) {
        return Batches.at(System.currentTimeMillis(), value);
    }

    private static void create(String topic, List<Integer> nodes, Map<String, String> settings) throws Exception {
        admin.createTopics(List.of(new NewTopic(topic, Map.of(0, nodes)).configs(settings)))
                .all()
                .get();
        try (Wire wire = new Wire(node.port())) {
            eventually()
                    .until(() -> Wire.only(wire.call(Wire.fetch(topic, 0), 12, new FetchResponseData()))
                                    .errorCode()
                            == 0);
        }
    }

    private static void inject(Fault.Builder fault) throws IOException {
        ask(AdminRequest.newBuilder().setFault(FaultRequest.newBuilder().setInject(fault.setNodeId(1))));
    }

    private static AdminResponse ask(AdminRequest.Builder request) throws IOException {
        AdminResponse response = AdminProtocol.ask(node, request.build(), (int) Waiting.TIMEOUT.toMillis());
        assertThat(response.getError()).isEmpty();
        return response;
    }
}
