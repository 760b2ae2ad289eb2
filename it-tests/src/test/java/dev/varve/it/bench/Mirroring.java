package dev.varve.it.bench;

import static java.util.stream.Collectors.toMap;

import dev.varve.it.harness.Commands;
import dev.varve.it.harness.RealKafka;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.DoubleAccumulator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Copies a backlog from one Kafka broker into the cluster, with {@code varve mirror} and with MirrorMaker 2. The time runs from
 * the first copied record to the last, so it leaves out how long either takes to start.
 */
record Mirroring(BenchCluster cluster, ResultTable table) {

    private static final int PARTITIONS = 6;
    private static final double MIB = 1 << 20;
    private static final Path MIRROR_MAKER_CLASS_PATH = Path.of("it-tests/target/mirror-maker.classpath");

    private record Backlog(String topic, String label, int records, int recordBytes, String codec) {}

    private static final List<Backlog> BACKLOGS = List.of(
            new Backlog("small", "100-byte records in lz4", 10_000_000, 100, "lz4"),
            new Backlog("large", "1 KiB records, uncompressed", 2_000_000, 1024, "none"));

    void run() throws Exception {
        Path directory = Files.createTempDirectory("varve-bench-source-");
        try (RealKafka kafka = new RealKafka(directory, Map.of("offsets.topic.replication.factor", 1))) {
            String source = "127.0.0.1:" + kafka.port;
            for (Backlog backlog : BACKLOGS) {
                fill(source, backlog);
                withVarve(source, backlog);
                withMirrorMaker(source, backlog, directory);
            }
        } finally {
            BenchCluster.deleteTree(directory);
        }
    }

    /** Half of each record is random, so that it compresses about as much as JSON does. */
    private static void fill(String source, Backlog backlog) throws Exception {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                source,
                "compression.type",
                backlog.codec(),
                "batch.size",
                65_536,
                "linger.ms",
                20,
                "enable.idempotence",
                false);
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", source));
                var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            admin.createTopics(List.of(new NewTopic(backlog.topic(), PARTITIONS, (short) 1)))
                    .all()
                    .get();
            SplittableRandom random = new SplittableRandom(1);
            byte[] half = new byte[backlog.recordBytes() / 2];
            for (int at = 0; at < backlog.records(); at++) {
                random.nextBytes(half);
                var unused = producer.send(new ProducerRecord<>(
                        backlog.topic(), at % PARTITIONS, null, Arrays.copyOf(half, backlog.recordBytes())));
            }
        }
    }

    private void withVarve(String source, Backlog backlog) throws Exception {
        varve("mirror", "start", "--from", source, "--topics", backlog.topic());
        measure("varve mirror", backlog, backlog.topic(), () -> Usage.NONE);
        varve("mirror", "stop");
        cluster.delete(backlog.topic());
    }

    private void varve(String... words) {
        Commands.varve(Stream.concat(
                                Stream.of(words),
                                Stream.of("--bootstrap-server", cluster.clientSettings.get("bootstrap.servers")))
                        .toArray())
                .lines();
    }

    /** With the JVM flags of its start script, a task for each core, and large batches in the source's codec. */
    private void withMirrorMaker(String source, Backlog backlog, Path directory) throws Exception {
        String flow = backlog.topic() + "->varve.";
        Path file = Files.write(
                directory.resolve("mm2.properties"),
                List.of(
                        "clusters=" + backlog.topic() + ",varve",
                        backlog.topic() + ".bootstrap.servers=" + source,
                        "varve.bootstrap.servers=" + cluster.clientSettings.get("bootstrap.servers"),
                        flow + "enabled=true",
                        flow + "topics=" + backlog.topic(),
                        "emit.heartbeats.enabled=false",
                        "emit.checkpoints.enabled=false",
                        "sync.topic.acls.enabled=false",
                        "offset-syncs.topic.location=target",
                        "replication.factor=3",
                        "tasks.max=" + Runtime.getRuntime().availableProcessors(),
                        backlog.topic() + ".consumer.max.poll.records=10000",
                        "varve.producer.batch.size=262144",
                        "varve.producer.linger.ms=20",
                        "varve.producer.compression.type=" + backlog.codec()));
        Process mirrorMaker = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xms256M",
                        "-Xmx2G",
                        "-XX:+UseG1GC",
                        "-XX:MaxGCPauseMillis=20",
                        "-cp",
                        Files.readString(MIRROR_MAKER_CLASS_PATH),
                        "org.apache.kafka.connect.mirror.MirrorMaker",
                        file.toString())
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("mm2.log").toFile())
                .start();
        String copy = backlog.topic() + "." + backlog.topic();
        try {
            measure("MirrorMaker 2", backlog, copy, () -> Usage.of(mirrorMaker.pid()));
        } finally {
            mirrorMaker.destroyForcibly().waitFor();
        }
        cluster.delete(copy);
    }

    private void measure(String column, Backlog backlog, String topic, Callable<Usage> copier) throws Exception {
        BenchCluster.await(() -> cluster.admin.listTopics().names().get().contains(topic) && copied(topic) > 0);
        long before = copied(topic);
        long startNanos = System.nanoTime();
        DoubleAccumulator peakMib = new DoubleAccumulator(Math::max, 0);
        while (copied(topic) < backlog.records()) {
            peakMib.accumulate(cluster.usage().plus(copier.call()).residentMib());
            Thread.sleep(200);
        }
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        table.column(column)
                .accept(
                        backlog.label() + ": MiB/s before compression",
                        (double) (backlog.records() - before) * backlog.recordBytes() / MIB / seconds);
        table.column(column).accept(backlog.label() + ": most memory of the nodes and the copier, MiB", peakMib.get());
    }

    private long copied(String topic) throws Exception {
        return cluster
                .admin
                .listOffsets(IntStream.range(0, PARTITIONS)
                        .boxed()
                        .collect(toMap(index -> new TopicPartition(topic, index), index -> OffsetSpec.latest())))
                .all()
                .get()
                .values()
                .stream()
                .mapToLong(ListOffsetsResult.ListOffsetsResultInfo::offset)
                .sum();
    }
}
