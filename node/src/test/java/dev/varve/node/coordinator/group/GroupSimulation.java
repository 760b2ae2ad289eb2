package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.Images;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulation.Coverage.Event;
import dev.varve.replication.simulation.SeededSimulation;
import dev.varve.replication.simulation.SimulatedReplicas;
import dev.varve.storage.segment.FileSlice;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/**
 * One seed of a group whose members join, leave and crash, with either protocol or both, under every fault of the
 * replication simulation and with heartbeats that are lost or come late. No partition may ever have two readers.
 * Afterwards each must have one, and every compacted variant of the log must load as the log itself does.
 */
public final class GroupSimulation {
    public static final SeededSimulation SEEDED = new SeededSimulation() {
        @Override
        public Map<Event, Number> simulate(long seed) {
            return new GroupSimulation(seed).run();
        }

        @Override
        public String toString() {
            return "groups";
        }
    };

    private static final int CALM_START_MS = 5000;
    private static final int FAULTS_END_MS = 25_000;
    private static final int VARIANTS = 8;

    private record Stored(ByteBuffer key, @Nullable ByteBuffer value, long timestampMs) {}

    private final SimulatedGroup group;
    private final SimulatedReplicas replicas;
    private final RandomGenerator random;
    private final Map<Integer, SimulatedConsumer> consumers = new TreeMap<>();
    private final boolean cooperative;

    /** The chance that a new instance speaks the classic protocol. */
    private final double classicShare;

    private boolean calm;
    private boolean stopped;
    private boolean mixed;

    private GroupSimulation(long seed) {
        group = new SimulatedGroup(seed);
        replicas = group.replicas;
        random = group.random;
        cooperative = random.nextBoolean();
        classicShare = List.of(0.0, 0.0, 0.6, 0.6, 1.0).get(random.nextInt(5));
    }

    private Map<Event, Number> run() {
        replicas.start();
        IntStream.range(0, random.nextInt(2, 6)).forEach(this::keepRunning);
        group.faultRate = random.nextDouble(0.08);
        disturbSometimes();
        replicas.advance(CALM_START_MS);
        replicas.injectFaultsThenHeal(random.nextInt(3) == 0 ? 0 : FAULTS_END_MS);
        replicas.advance(Math.max(0, FAULTS_END_MS - replicas.nowMs()));
        group.faultRate = 0;
        calm = true;
        replicas.advance(SimulatedGroup.REBALANCE_MS);
        replicas.await("every partition has a reader", this::isSettled);
        return Map.of(
                Event.COMPACTED_VARIANT,
                checkReplays(),
                Event.SCHEDULED_TASK,
                replicas.eventsScheduled(),
                Event.HANDED_OVER_PARTITION,
                group.handOvers,
                Event.REPEATED_MESSAGE,
                group.disturbed,
                Event.MIXED_GROUP,
                mixed ? 1 : 0);
    }

    /** As a supervisor does. Every third application is a static member. */
    private void keepRunning(int slot) {
        replicas.after(random.nextInt(400, 1500), () -> {
            if (stopped) {
                return;
            }
            if (consumers.get(slot) == null) {
                List<String> topics = random.nextInt(4) == 0 ? List.of("orders") : SimulatedGroup.TOPICS;
                String instanceId = slot % 3 == 2 ? "instance-" + slot : null;
                consumers.put(
                        slot,
                        random.nextDouble() < classicShare
                                ? new SimulatedClassicConsumer(group, topics, instanceId, cooperative)
                                : new SimulatedHeartbeatConsumer(group, topics, instanceId));
                consumers.get(slot).join();
            } else if (!consumers.get(slot).isRunning()) {
                consumers.remove(slot);
            }
            mixed |= consumers.values().stream()
                            .filter(each -> !each.owned.isEmpty() && each.isRunning())
                            .map(Object::getClass)
                            .distinct()
                            .count()
                    > 1;
            keepRunning(slot);
        });
    }

    private void disturbSometimes() {
        replicas.after(random.nextInt(4000), () -> {
            if (calm) {
                return;
            }
            Optional<SimulatedConsumer> victim = Optional.ofNullable(consumers.get(random.nextInt(5)));
            switch (random.nextInt(5)) {
                case 0 -> victim.ifPresent(SimulatedConsumer::crash);
                case 1 ->
                    group.image = Images.withTopic(
                            group.image,
                            "refunds",
                            group.partitionsOf(List.of("refunds")).size() + 1);
                default -> victim.ifPresent(SimulatedConsumer::leave);
            }
            disturbSometimes();
        });
    }

    private boolean isSettled() {
        return consumers.values().stream().allMatch(SimulatedConsumer::isRunning)
                && consumers.values().stream()
                        .flatMap(each -> each.owned.stream())
                        .collect(toSet())
                        .equals(group.partitionsOf(consumers.values().stream()
                                .flatMap(each -> each.topics.stream())
                                .toList()))
                && !consumers.isEmpty();
    }

    /** Returns how many variants it has replayed. */
    private int checkReplays() {
        consumers.values().forEach(SimulatedConsumer::crash);
        stopped = true;
        Loaded inMemory = group.coordinators.ask(shard -> completedFuture(new Loaded(
                contentOf(shard.groups()),
                replicas.status(replicas.anyLeaderOf(0), 0).endOffset())));
        List<List<Stored>> batches = readLog(inMemory.endOffset());
        assertThat(replay(batches.stream().flatMap(List::stream).toList()))
                .as("a replay of the log")
                .isEqualTo(inMemory.content());
        for (int variant = 0; variant < VARIANTS; variant++) {
            List<Stored> prefix = batches.stream()
                    .limit(random.nextInt(batches.size() + 1))
                    .flatMap(List::stream)
                    .toList();
            assertThat(replay(compacted(prefix)))
                    .as("a compacted variant of %d records", prefix.size())
                    .isEqualTo(replay(prefix));
        }
        return VARIANTS;
    }

    private record Loaded(Set<SimpleRecord> content, long endOffset) {}

    private List<List<Stored>> readLog(long endOffset) {
        List<List<Stored>> batches = new ArrayList<>();
        int leader = replicas.anyLeaderOf(0);
        for (long offset = 0; offset < endOffset; ) {
            FileSlice slice = read(leader, offset);
            try {
                for (RecordBatch batch :
                        MemoryRecords.readableRecords(slice.copy()).batches()) {
                    if (batch.baseOffset() < endOffset) {
                        batches.add(StreamSupport.stream(batch.spliterator(), false)
                                .map(record -> new Stored(record.key(), record.value(), record.timestamp()))
                                .toList());
                    }
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            offset = slice.endOffset();
        }
        return batches;
    }

    /** A read can lose its segment to the cleaner. */
    private FileSlice read(int leader, long offset) {
        ReplicaResult<FileSlice> result =
                replicas.ask(leader, 0, replyTo -> new Request.Read(offset, 1 << 20, replyTo));
        if (result instanceof ReplicaResult.Done<FileSlice> done) {
            return done.value();
        }
        assertThat(result).isEqualTo(new ReplicaResult.Refused<>(ReplicaError.LOG_HAS_MOVED));
        return read(leader, offset);
    }

    /** Any superseded record may be gone, as when a load races with the cleaner. So may a tombstone with nothing before it. */
    private List<Stored> compacted(List<Stored> log) {
        Map<ByteBuffer, Integer> last = new HashMap<>();
        IntStream.range(0, log.size()).forEach(index -> last.put(log.get(index).key(), index));
        double dropShare = random.nextDouble(1.2);
        Set<ByteBuffer> seen = new HashSet<>();
        List<Stored> kept = new ArrayList<>();
        for (int index = 0; index < log.size(); index++) {
            Stored record = log.get(index);
            boolean needed = last.get(record.key()) == index && (record.value() != null || seen.contains(record.key()));
            if (needed || random.nextDouble() > dropShare) {
                seen.add(record.key());
                kept.add(record);
            }
        }
        return kept;
    }

    private Set<SimpleRecord> replay(List<Stored> log) {
        var builder = (GroupShardBuilder) group.spec().builders().get();
        for (Stored record : log) {
            try {
                builder.replay(
                        record.key().duplicate(),
                        record.value() == null ? null : record.value().duplicate(),
                        record.timestampMs());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return contentOf(builder.groups().values());
    }

    /** All that is stored of the consumer groups. A classic group stores only its generations, and so shows only its kind. */
    private static Set<SimpleRecord> contentOf(Collection<Group> groups) {
        return groups.stream()
                .flatMap(each -> each.membership instanceof ConsumerGroup consumerGroup
                        ? ConsumerGroupRecords.all(consumerGroup, 0)
                        : Stream.empty())
                .collect(toSet());
    }
}
