package dev.varve.node.coordinator;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;

/** Connects one partition's {@link CoordinatorRuntime} to its replica and to real time, and gives it its inputs one by one. */
final class CoordinatorActor<S extends CoordinatorShard> extends AbstractBehavior<CoordinatorActor.Command<S>>
        implements CoordinatorHost<S> {
    private static final int WRITE_TIMEOUT_MS = 5000;

    sealed interface Command<S extends CoordinatorShard> {}

    record Submit<S extends CoordinatorShard, T>(CoordinatorRequest<S, T> request, CompletableFuture<T> reply)
            implements Command<S> {
        private void passTo(CoordinatorRuntime<S> runtime) {
            runtime.submit(request, reply);
        }
    }

    /** Follows the last request, which a plain stop could overtake. */
    record Stop<S extends CoordinatorShard>() implements Command<S> {}

    private record StatusChanged<S extends CoordinatorShard>() implements Command<S> {}

    private record Loaded<S extends CoordinatorShard>(long generation, ShardBuilder<S> builder) implements Command<S> {}

    private record LoadFailed<S extends CoordinatorShard>(long generation, Throwable cause) implements Command<S> {}

    private record WriteEnded<S extends CoordinatorShard>(long generation, boolean committed) implements Command<S> {}

    private record Posted<S extends CoordinatorShard>(long generation, CoordinatorRequest<S, ?> request)
            implements Command<S> {}

    private record Timer<S extends CoordinatorShard>() implements Command<S> {}

    private final ActorRef<Command<S>> self;

    private final ReplicaHandle replica;
    private final CoordinatorSpec<S> spec;
    private final CoordinatorRuntime<S> runtime;
    private final Runnable watcher = this::onReplicaStatus;
    private @Nullable CompletableFuture<Void> loading;
    /** Completed with false to cancel it, which spares an exception. */
    private CompletableFuture<Boolean> timer = new CompletableFuture<>();

    private CoordinatorActor(ActorContext<Command<S>> context, ReplicaHandle replica, CoordinatorSpec<S> spec) {
        super(context);
        this.self = context.getSelf();

        this.replica = replica;
        this.spec = spec;
        this.runtime = new CoordinatorRuntime<>(this, replica.spec().name(), spec.contents());
    }

    static <S extends CoordinatorShard> Behavior<Command<S>> create(ReplicaHandle replica, CoordinatorSpec<S> spec) {
        return Behaviors.setup(context -> {
            CoordinatorActor<S> actor = new CoordinatorActor<>(context, replica, spec);
            replica.watch(actor.watcher);
            actor.runtime.onStatusChanged();
            return actor;
        });
    }

    @Override
    public Receive<Command<S>> createReceive() {
        return newReceiveBuilder()
                .onAnyMessage(this::onCommand)
                .onSignal(PostStop.class, stopped -> onStopped())
                .build();
    }

    /** Pekko's table of message classes would lose the type of the shard. */
    private Behavior<Command<S>> onCommand(Command<S> command) {
        if (command instanceof Submit<S, ?> submit) {
            submit.passTo(runtime);
        } else if (command instanceof WriteEnded<S> write) {
            runtime.onWriteEnded(write.generation(), write.committed());
        } else if (command instanceof Posted<S> posted) {
            runtime.onPosted(posted.generation(), posted.request());
        } else if (command instanceof Timer<S>) {
            runtime.onTimer();
        } else if (command instanceof StatusChanged<S>) {
            runtime.onStatusChanged();
        } else if (command instanceof Loaded<S> loaded) {
            runtime.onLoaded(loaded.generation(), loaded.builder());
        } else if (command instanceof LoadFailed<S> failed) {
            runtime.onLoadFailed(failed.generation(), failed.cause());
        } else if (command instanceof Stop<S>) {
            return Behaviors.stopped();
        } else {
            throw new IllegalArgumentException("unhandled: " + command);
        }
        return this;
    }

    private Behavior<Command<S>> onStopped() {
        replica.unwatch(watcher);
        timer.complete(false);
        runtime.close();
        return this;
    }

    /** Runs on the replica's thread. */
    private void onReplicaStatus() {
        if (runtime.isOutOfStepWith(replica.status())) {
            self.tell(new StatusChanged<>());
        }
    }

    @Override
    public ReplicaStatus status() {
        return replica.status();
    }

    @Override
    public long monotonicMs() {
        return System.nanoTime() / 1_000_000;
    }

    @Override
    public long wallClockMs() {
        return System.currentTimeMillis();
    }

    @Override
    public void load(long generation, ReplicaStatus status) {
        ShardBuilder<S> builder = spec.builders().get();
        loading = ShardLoader.load(replica::send, spec.readers(), status, builder);
        getContext()
                .pipeToSelf(
                        loading,
                        (done, failure) -> failure == null
                                ? new Loaded<>(generation, builder)
                                : new LoadFailed<>(generation, failure));
    }

    @Override
    public void cancelLoad() {
        if (loading != null) {
            loading.cancel(false);
            loading = null;
        }
    }

    @Override
    public void append(long generation, ByteBuffer batch, long expectedEndOffset) {
        replica.send(new Request.Produce(
                Payload.of(batch),
                true,
                WRITE_TIMEOUT_MS,
                OptionalLong.of(expectedEndOffset),
                result -> self.tell(new WriteEnded<>(generation, result instanceof ReplicaResult.Done<?>))));
    }

    @Override
    public void post(long generation, CoordinatorRequest<S, ?> request) {
        self.tell(new Posted<>(generation, request));
    }

    /** Not with Pekko's scheduler, whose tick is longer than a commit lingers or a marker waits for its retry. */
    @Override
    public void wakeAt(long atMs) {
        timer.complete(false);
        timer = new CompletableFuture<Boolean>().completeOnTimeout(true, atMs - monotonicMs(), MILLISECONDS);
        var unused = timer.thenAccept(due -> {
            if (due) {
                self.tell(new Timer<>());
            }
        });
    }
}
