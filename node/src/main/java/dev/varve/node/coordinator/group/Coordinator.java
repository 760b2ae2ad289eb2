package dev.varve.node.coordinator.group;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.retention.SaturatingTime;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.actor.typed.javadsl.TimerScheduler;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the {@link GroupCoordinatorShard} of one partition of the offsets topic, for as long as this node leads that.
 *
 * <p>No answer goes out before all that the shard had written by then has committed, so clients never learn of a state
 * that a failover could undo. Each write is conditional on the log ending where this shard left it. After any failure
 * the shard is dropped, and read again from the log.
 */
final class Coordinator extends AbstractBehavior<Coordinator.Command> {
    private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
    private static final int WRITE_TIMEOUT_MS = 5000;
    private static final int MAX_BATCH_BYTES = 32 << 20;
    private static final Duration RELOAD_PAUSE = Duration.ofMillis(200);
    private static final int NO_EPOCH = -1;

    sealed interface Command {}

    record Run<T>(Function<GroupCoordinatorShard, CompletableFuture<T>> operation, CompletableFuture<T> answer)
            implements Command {}

    /** Its replica has left this node. */
    record ShutDown() implements Command {}

    private record Loaded(
            long life,
            @Nullable Map<String, Group> groups,
            @Nullable Throwable failure) implements Command {}

    private record WriteEnded(long life, boolean committed) implements Command {}

    private enum Signal implements Command {
        RECONSIDER,
        TICK
    }

    private final ReplicaHandle replica;
    private final GroupCoordinatorService.Services services;
    private final TimerScheduler<Command> timers;
    private final List<SimpleRecord> records = new ArrayList<>();
    private final List<Runnable> ready = new ArrayList<>();

    /** For each write on its way, the answers that wait for it. Bounded by the clients' connections. */
    private final ArrayDeque<List<Runnable>> writes = new ArrayDeque<>();

    private final Set<Run<?>> unanswered = new HashSet<>();
    private @Nullable CompletableFuture<?> loading;
    private @Nullable GroupCoordinatorShard shard;

    /** Rises whenever a shard is dropped, so that its late completions are ignored. */
    private long life;

    private volatile int epoch = NO_EPOCH;
    private long endOffset;
    private long tickAtMs = SaturatingTime.NEVER;
    private final RateLimitedLogger problems = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);

    private Coordinator(
            ActorContext<Command> context,
            TimerScheduler<Command> timers,
            ReplicaHandle replica,
            GroupCoordinatorService.Services services) {
        super(context);
        this.timers = timers;
        this.replica = replica;
        this.services = services;
    }

    static Behavior<Command> create(ReplicaHandle replica, GroupCoordinatorService.Services services) {
        return Behaviors.setup(context -> Behaviors.withTimers(timers -> {
            Coordinator coordinator = new Coordinator(context, timers, replica, services);
            ActorRef<Command> self = context.getSelf();
            replica.watch(() -> {
                if (servedEpoch(replica.status()) != coordinator.epoch) {
                    self.tell(Signal.RECONSIDER);
                }
            });
            return coordinator.onReconsider();
        }));
    }

    private static int servedEpoch(ReplicaStatus status) {
        return status.serving() ? status.epoch() : NO_EPOCH;
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Run.class, this::onRun)
                .onMessage(WriteEnded.class, this::onWriteEnded)
                .onMessage(ShutDown.class, shutDown -> {
                    drop(Errors.NOT_COORDINATOR);
                    return Behaviors.stopped();
                })
                .onMessage(Loaded.class, this::onLoaded)
                .onMessageEquals(Signal.RECONSIDER, this::onReconsider)
                .onMessageEquals(Signal.TICK, this::onTick)
                .build();
    }

    private Behavior<Command> onReconsider() {
        ReplicaStatus status = replica.status();
        if (servedEpoch(status) != epoch) {
            drop(Errors.NOT_COORDINATOR);
        }
        // What an earlier shard left on its way has to be read too.
        if (epoch == NO_EPOCH && status.serving() && status.commitOffset() == status.endOffset()) {
            epoch = status.epoch();
            endOffset = status.endOffset();
            long born = life;
            CompletableFuture<Map<String, Group>> load = ShardLoader.load(replica, services.readers(), status);
            loading = load;
            getContext().pipeToSelf(load, (groups, failure) -> new Loaded(born, groups, failure));
            getContext()
                    .getSelf()
                    .tell(Signal.RECONSIDER); // In case leadership was lost just now, unseen by the watcher.
        }
        return this;
    }

    private Behavior<Command> onLoaded(Loaded loaded) {
        Map<String, Group> groups = loaded.groups();
        if (loaded.life() == life && groups != null) {
            step(() -> shard = new GroupCoordinatorShard(new Host(), services.policy(), groups));
        } else if (loaded.life() == life && loaded.failure() != null) {
            warn(loaded.failure());
            startOver();
        }
        return this;
    }

    private Behavior<Command> onRun(Run<?> run) {
        if (shard == null) {
            run.answer()
                    .completeExceptionally(
                            (replica.status().serving() ? Errors.COORDINATOR_LOAD_IN_PROGRESS : Errors.NOT_COORDINATOR)
                                    .exception());
        } else {
            GroupCoordinatorShard running = shard;
            unanswered.add(run);
            step(() -> begin(run, running));
        }
        return this;
    }

    private <T> void begin(Run<T> run, GroupCoordinatorShard running) {
        CompletableFuture<T> result;
        try {
            result = run.operation().apply(running);
        } catch (ApiException refusal) {
            result = failedFuture(refusal);
        }
        // Completed by this step or a later one, and so always on this actor.
        var unused = result.whenComplete((value, refusal) -> ready.add(() -> {
            unanswered.remove(run);
            if (refusal == null) {
                run.answer().complete(value);
            } else {
                run.answer().completeExceptionally(refusal);
            }
        }));
    }

    private Behavior<Command> onTick() {
        tickAtMs = SaturatingTime.NEVER;
        Optional.ofNullable(shard).ifPresent(running -> step(running::tick));
        return this;
    }

    private void step(Runnable change) {
        try {
            change.run();
            finishStep();
        } catch (RuntimeException e) {
            warn(e);
            startOver();
        }
    }

    private void finishStep() {
        // A step that fits is one batch, and so atomic. Only a sweep is larger, and any part of one can stand alone.
        for (int from = 0, to; from < records.size(); from = to) {
            long bytes = 0;
            for (to = from; to < records.size() && bytes < MAX_BATCH_BYTES; to++) {
                SimpleRecord record = records.get(to);
                bytes += record.key().remaining()
                        + (record.value() == null ? 0 : record.value().remaining());
            }
            write(records.subList(from, to));
        }
        records.clear();
        if (writes.isEmpty()) {
            ready.forEach(Runnable::run);
        } else {
            writes.getLast().addAll(ready);
        }
        ready.clear();
        long deadlineMs = requireNonNull(shard).deadlineMs();
        if (deadlineMs < tickAtMs) {
            tickAtMs = deadlineMs;
            timers.startSingleTimer(Signal.TICK, Duration.ofMillis(Math.max(0, deadlineMs - monotonicMs())));
        }
    }

    private void write(List<SimpleRecord> batch) {
        ByteBuffer bytes = MemoryRecords.withRecords(Compression.NONE, batch.toArray(SimpleRecord[]::new))
                .buffer();
        if (bytes.remaining() > 2 * MAX_BATCH_BYTES) {
            throw new IllegalStateException("a group's members and assignments take " + bytes.remaining()
                    + " bytes, which is too many to store");
        }
        ActorRef<Command> self = getContext().getSelf();
        long born = life;
        replica.ask(new Request.Produce(
                Payload.of(bytes),
                true,
                WRITE_TIMEOUT_MS,
                OptionalLong.of(endOffset),
                outcome -> self.tell(new WriteEnded(born, outcome instanceof ReplicaResult.Done<?>))));
        endOffset += batch.size();
        writes.addLast(new ArrayList<>());
    }

    private Behavior<Command> onWriteEnded(WriteEnded ended) {
        if (ended.life() == life && ended.committed()) {
            writes.removeFirst().forEach(Runnable::run);
        } else if (ended.life() == life) {
            startOver();
        }
        return this;
    }

    private void startOver() {
        drop(replica.status().serving() ? Errors.COORDINATOR_NOT_AVAILABLE : Errors.NOT_COORDINATOR);
        timers.startSingleTimer(Signal.RECONSIDER, RELOAD_PAUSE);
    }

    /** Either error makes a client find the coordinator and ask again, as it must when the outcome is unknown. */
    private void drop(Errors error) {
        life++;
        epoch = NO_EPOCH;
        Optional.ofNullable(shard).ifPresent(GroupCoordinatorShard::close);
        shard = null;
        Optional.ofNullable(loading).ifPresent(load -> load.cancel(false));
        loading = null;
        records.clear();
        ready.clear();
        writes.clear();
        unanswered.forEach(run -> run.answer().completeExceptionally(error.exception()));
        unanswered.clear();
    }

    private void warn(Throwable cause) {
        if (replica.status().serving()) {
            problems.error("%s: its groups cannot be served, and will be read again: %s"
                    .formatted(replica.spec().name(), Failures.describe(cause)));
        }
    }

    private static long monotonicMs() {
        return System.nanoTime() / 1_000_000;
    }

    private final class Host implements ShardHost {
        @Override
        public long monotonicMs() {
            return Coordinator.monotonicMs();
        }

        @Override
        public long wallClockMs() {
            return System.currentTimeMillis();
        }

        @Override
        public MetadataImage image() {
            return services.metadata().image();
        }

        @Override
        public GroupMemory memory() {
            return services.memory();
        }

        @Override
        public void write(SimpleRecord record) {
            records.add(record);
        }
    }
}
