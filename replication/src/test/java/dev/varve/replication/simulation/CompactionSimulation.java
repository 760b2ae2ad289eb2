package dev.varve.replication.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.testing.Batches;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One seed of a compacted partition under every kind of fault. Keys are written for a while and then never again, so a
 * deleted value that a lagging replica brought back would still be there at the end.
 */
final class CompactionSimulation {
    private final SimulatedCluster cluster;
    private final RandomGenerator random;
    private final NavigableMap<Long, SimpleRecord> acknowledged = new TreeMap<>();

    private CompactionSimulation(long seed) {
        RandomGenerator shape = new SplittableRandom(~seed);
        cluster = new SimulatedCluster(
                seed, List.of(1, 3, 3, 3, 5).get(shape.nextInt(5)), shape.nextInt(2), 1, SimulatedCluster.durable());
        cluster.useWriteAheadLogAtRandom();
        random = cluster.random;
        CompactionPolicy compaction = new CompactionPolicy(
                random.nextInt(1000),
                random.nextDouble(),
                random.nextInt(300),
                random.nextInt(400, 3000),
                random.nextBoolean() ? 200 : 1 << 20);
        cluster.nodes.forEach(node -> node.configure(
                SimulatedCluster.with(RetentionPolicy.KEEP_ALL.with(compaction), random.nextInt(1024, 4000), 0)));
    }

    static Map<Event, Number> run(long seed) {
        return new CompactionSimulation(seed).run();
    }

    private Map<Event, Number> run() {
        cluster.nodes.forEach(SimulatedNode::start);
        RetryingProducer producer =
                new RetryingProducer(cluster, 0, 1, random.nextInt(20, 150), this::batch, acknowledged::put);
        new Faults(cluster).injectThenHeal(20_000);
        new Operator(cluster).restoreLeaders();
        producer.finish();
        cluster.runUntilQuiet();
        cluster.scrub();
        cluster.runUntilQuiet();
        cluster.assertNoReplicaFailed();

        Map<ByteBuffer, Long> latest = new HashMap<>();
        acknowledged.forEach((offset, record) -> latest.put(record.key(), offset));
        NavigableMap<Long, SimpleRecord> expected = new TreeMap<>();
        latest.values().stream()
                .filter(offset -> acknowledged.get(offset).value() != null)
                .forEach(offset -> expected.put(offset, acknowledged.get(offset)));
        for (SimulatedNode node : cluster.holders(0)) {
            assertThat(Batches.records(cluster.readAll(node, 0)))
                    .as("the log of node %d", node.id)
                    .isEqualTo(expected);
        }
        return Map.of(
                Event.SCHEDULED_TASK, cluster.scheduler.eventsScheduled(),
                Event.SUPERSEDED_RECORD, acknowledged.size() - latest.size(),
                Event.DELETED_KEY, latest.size() - expected.size());
    }

    private SimpleRecord[] batch(int sequence) {
        return Stream.generate(() -> new SimpleRecord(
                        sequence,
                        ("key-" + (sequence / 6 + random.nextInt(12))).getBytes(UTF_8),
                        random.nextInt(3) == 0 ? null : (sequence + "x".repeat(random.nextInt(150))).getBytes(UTF_8)))
                .limit(random.nextInt(1, 5))
                .toArray(SimpleRecord[]::new);
    }
}
