package dev.varve.it.retention;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Processes;
import dev.varve.it.harness.Scenario;
import dev.varve.it.harness.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.DoubleAccumulator;
import java.util.random.RandomGenerator;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * {@code it-tests/small-disks}: three nodes on small file systems of different sizes, with the default budget, take many
 * times their capacity. No disk may fill, no write may be refused, and nothing may go without consent or inside a minimum.
 */
public final class SmallDisksScenario {
    private static final List<Integer> DISK_MIB = List.of(192, 256, 384);
    private static final int TOPICS = 24;
    private static final int RECORD_BYTES = 8 << 10;
    private static final int RECORDS_PER_KEPT = 400;
    private static final int MAX_UNACKNOWLEDGED = 512;
    private static final String KEPT = "kept";

    private final Cluster cluster;
    private final List<Path> mounts;

    /** By partition and offset, when a record was sent, which is no later than its arrival. */
    private final Map<TopicPartition, NavigableMap<Long, Long>> sentAtMs = new ConcurrentHashMap<>();

    private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
    private final DoubleAccumulator fullest = new DoubleAccumulator(Math::max, 0);
    private final DoubleAccumulator emptiest = new DoubleAccumulator(Math::min, 1);

    private SmallDisksScenario(Cluster cluster, List<Path> mounts) {
        this.cluster = cluster;
        this.mounts = mounts;
    }

    /** The arguments are how many times the largest disk's size it writes to every disk, and tmpfs or ext4. */
    public static void main(String[] arguments) throws IOException {
        Scenario.runAndExit("small-disks", (cluster, directory) -> {
            List<Path> mounts = new ArrayList<>();
            try {
                for (Server node : cluster.nodes) {
                    Path mount = Files.createDirectory(directory.resolve("disk-" + node.id));
                    mount(arguments[1], DISK_MIB.get(node.id - 1) + "M", mount);
                    mounts.add(mount);
                    node.settings.putAll(Map.of("log.dirs", mount.resolve("data"), "disk.reserve.bytes", 1 << 20));
                }
                return new SmallDisksScenario(cluster.start(), mounts)
                        .run((Long.parseLong(arguments[0]) * Collections.max(DISK_MIB)) << 20);
            } finally {
                cluster.endAll();
                mounts.forEach(mount -> Processes.runAsRoot("umount", mount));
            }
        });
    }

    private static void mount(String type, String size, Path mount) {
        if (type.equals("tmpfs")) {
            Processes.runAsRoot("mount", "-t", type, "-o", "size=" + size, "varve-test", mount);
        } else {
            Processes.runAsRoot("mkfs." + type, "-q", "-m", 0, "-b", 4096, mount + ".img", size);
            Processes.runAsRoot("mount", "-o", "loop", mount + ".img", mount);
        }
    }

    private static long minimumMsOf(String topic) {
        return List.of(0, 500, 2000).get(Integer.parseInt(topic.substring(1)) % 3);
    }

    private String run(long bytes) throws Exception {
        cluster.createTopic(KEPT, 1, Map.of());
        for (int index = 0; index < TOPICS; index++) {
            cluster.createTopic("t" + index, 2, Map.of("retention.min.ms", Long.toString(minimumMsOf("t" + index))));
        }
        cluster.awaitHealth();
        ScheduledExecutorService watcher = Executors.newScheduledThreadPool(2);
        long beganNanos = System.nanoTime();
        try {
            every(watcher, 10, this::measureDisks);
            every(watcher, 100, this::requireMinimums);
            write(bytes / RECORD_BYTES);
        } finally {
            watcher.shutdown();
        }
        double seconds = (System.nanoTime() - beganNanos) / 1e9;

        assertThat(failures).isEmpty();
        assertThat(fullest.get()).as("the share of a file system that was used").isLessThan(0.95);
        for (Server node : cluster.nodes) {
            assertThat(node.allLogs()).doesNotContain("is full");
        }
        assertThat(cluster.readAll(KEPT, 0))
                .hasSize(sentAtMs.get(new TopicPartition(KEPT, 0)).size());
        return "%,d MiB at %.0f MiB/s; the fullest file system stayed between %.1f%% and %.1f%%"
                .formatted(bytes >> 20, (bytes >> 20) / seconds, 100 * emptiest.get(), 100 * fullest.get());
    }

    private void every(ScheduledExecutorService threads, long periodMs, Callable<?> check) {
        var unused = threads.scheduleWithFixedDelay(
                () -> {
                    try {
                        check.call();
                    } catch (Exception | AssertionError e) {
                        failures.add(e);
                    }
                },
                0,
                periodMs,
                MILLISECONDS);
    }

    /** As fast as it can, to a few topics far more than to the rest. With no retries, one refusal fails the run. */
    private void write(long records) throws InterruptedException {
        Semaphore unacknowledged = new Semaphore(MAX_UNACKNOWLEDGED);
        RandomGenerator random = new SplittableRandom(1);
        String value = "x".repeat(RECORD_BYTES);
        try (var producer = cluster.producer(
                Map.of("retries", 0, "enable.idempotence", false, "batch.size", 65_536, "linger.ms", 5))) {
            for (long sent = 0; sent < records && failures.isEmpty(); sent++) {
                unacknowledged.acquire();
                String topic =
                        sent % RECORDS_PER_KEPT == 0 ? KEPT : "t" + (int) (TOPICS * Math.pow(random.nextDouble(), 3));
                long nowMs = System.currentTimeMillis();
                var unused = producer.send(new ProducerRecord<>(topic, value), (written, failure) -> {
                    unacknowledged.release();
                    if (failure != null) {
                        failures.add(failure);
                    } else {
                        sentAtMs.computeIfAbsent(
                                        new TopicPartition(topic, written.partition()),
                                        none -> new ConcurrentSkipListMap<>())
                                .put(written.offset(), nowMs);
                    }
                });
            }
        }
    }

    private boolean measureDisks() {
        double share = mounts.stream()
                .map(Path::toFile)
                .mapToDouble(disk -> 1 - (double) disk.getUsableSpace() / disk.getTotalSpace())
                .max()
                .orElseThrow();
        fullest.accumulate(share);
        emptiest.accumulate(fullest.get() > 0.8 ? share : 1);
        return true;
    }

    private boolean requireMinimums() throws Exception {
        var starts = cluster.admin()
                .listOffsets(sentAtMs.keySet().stream()
                        .filter(partition -> !partition.topic().equals(KEPT))
                        .collect(toMap(partition -> partition, partition -> OffsetSpec.earliest())))
                .all()
                .get();
        long nowMs = System.currentTimeMillis();
        starts.forEach((partition, start) -> {
            Map<Long, Long> deleted = sentAtMs.get(partition).headMap(start.offset());
            deleted.values()
                    .forEach(atMs -> assertThat(nowMs - atMs)
                            .as("the age of a deleted record of %s", partition)
                            .isGreaterThanOrEqualTo(minimumMsOf(partition.topic())));
            deleted.clear();
        });
        return true;
    }
}
