package dev.varve.replication.actor;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.raft.ReplicaDivergedException;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaLoader;
import dev.varve.replication.replica.ReplicaMover;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.state.DataDirectory;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.ChildFailed;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Supervises this node's replica of one partition: opens it, runs its actor and stops it. A replica that fails is
 * reopened through recovery, which decides whether its log can still be trusted. So is one that a {@link ReplicaMover}
 * has closed.
 */
final class Partition extends AbstractBehavior<Partition.Command> {
    private static final Logger LOG = LoggerFactory.getLogger(Partition.class);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
    private static final Duration MAX_PAUSE = Duration.ofSeconds(5);

    sealed interface Command {}

    /** Closes the replica's files and ends this actor. */
    record Stop() implements Command {}

    record Rebind(DirectoryBinding directories) implements Command {}

    private record MoverTask(Runnable task) implements Command {}

    private record MoverStopped() implements Command {}

    private record Open() implements Command {}

    private record Opened(ReplicaFiles files) implements Command {}

    private record NotOpened(Throwable cause) implements Command {}

    private final ReplicaHandle handle;
    private final ReplicaServices services;
    private final LocalReplicas replicas;
    private final ReplicaMover mover;
    private @Nullable ActorRef<ReplicaInput> replica;
    private boolean opening;
    private boolean stopping;
    private Duration pause = FIRST_PAUSE;
    private long openedNanos = System.nanoTime();
    private final RateLimitedLogger problems = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);

    private Partition(
            ActorContext<Command> context,
            ReplicaHandle handle,
            DirectoryBinding directories,
            ReplicaServices services,
            LocalReplicas replicas) {
        super(context);
        this.handle = handle;
        this.services = services;
        this.replicas = replicas;
        mover = new ReplicaMover(
                handle.spec(), directories, services.directories(), services.moves(), new MoverHost(context, handle));
    }

    static Behavior<Command> create(
            ReplicaHandle handle, DirectoryBinding directories, ReplicaServices services, LocalReplicas replicas) {
        return Behaviors.setup(context -> new Partition(context, handle, directories, services, replicas).open());
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Open.class, again -> open())
                .onMessage(Opened.class, this::onOpened)
                .onMessage(NotOpened.class, failed -> goOffline(failed.cause()))
                .onMessage(Stop.class, stop -> onStop())
                .onMessage(Rebind.class, rebind -> run(() -> mover.rebind(rebind.directories())))
                .onMessage(MoverTask.class, posted -> run(posted.task()))
                .onMessage(MoverStopped.class, stopped -> Behaviors.stopped())
                .onSignal(Terminated.class, this::onReplicaEnded)
                .build();
    }

    private Behavior<Command> open() {
        if (!stopping) {
            opening = true;
            mover.locate(this::openIn, cause -> getContext().getSelf().tell(new NotOpened(cause)));
        }
        return this;
    }

    private void openIn(DataDirectory data) {
        handle.setDirectoryId(data.id());
        ActorRef<Command> self = getContext().getSelf();
        new ReplicaLoader(
                        data,
                        handle.spec(),
                        handle.config().log(),
                        services.wallClock(),
                        files -> self.tell(new Opened(files)),
                        cause -> self.tell(new NotOpened(cause)))
                .start(handle.mayBeNew());
    }

    private Behavior<Command> onOpened(Opened opened) {
        opening = false;
        openedNanos = System.nanoTime();
        if (handle.problem().isPresent()) {
            LOG.info("{}: this node's replica is back", handle.spec().name());
        }
        handle.setProblem(null);
        replica = getContext()
                .spawn(
                        Replica.create(handle, opened.files(), services),
                        "replica",
                        LoopDispatcher.of(Replica.lane(handle, services)));
        getContext().watch(replica);
        handle.attach(replica);
        if (replicas.isShuttingDown()) {
            replica.tell(new ReplicaEvent.BeginShutdown());
        }
        if (stopping) {
            return onStop();
        }
        mover.onOpened(opened.files().data());
        return this;
    }

    private Behavior<Command> onStop() {
        stopping = true;
        if (replica != null) {
            replica.tell(new ReplicaEvent.Stop());
        }
        return replica == null && !opening ? stopOnceMoverHas() : this;
    }

    /** Its files may be deleted as soon as this actor has ended, so no copying may be left. */
    private Behavior<Command> stopOnceMoverHas() {
        return run(() -> mover.stop(() -> getContext().getSelf().tell(new MoverStopped())));
    }

    private Behavior<Command> run(Runnable task) {
        task.run();
        return this;
    }

    private Behavior<Command> onReplicaEnded(Terminated ended) {
        replica = null;
        handle.attach(null);
        if (System.nanoTime() - openedNanos > MAX_PAUSE.toNanos()) {
            pause = FIRST_PAUSE;
            problems.reset();
        }
        Optional<Throwable> cause =
                ended instanceof ChildFailed failed ? Optional.of(failed.cause()) : handle.problem();
        if (cause.isPresent()) {
            mover.onClosed(false, () -> {});
            return goOffline(cause.get());
        }
        mover.onClosed(!stopping, () -> getContext().getSelf().tell(new Open()));
        return stopping ? stopOnceMoverHas() : this;
    }

    private Behavior<Command> goOffline(Throwable cause) {
        opening = false;
        handle.setProblem(cause);
        String line = "%s: this node's replica is %s, and neither votes nor acknowledges: %s"
                .formatted(handle.spec().name(), handle.isLost() ? "lost" : "offline", Failures.describe(cause));
        problems.error(line, cause instanceof IOException || handle.isLost() ? null : cause);
        if (stopping) {
            return stopOnceMoverHas();
        }
        // Even a missing directory may come back, but a log that has diverged never recovers.
        if (!(cause instanceof ReplicaDivergedException)) {
            getContext().scheduleOnce(pause, getContext().getSelf(), new Open());
            pause = Collections.min(List.of(pause.multipliedBy(2), MAX_PAUSE));
        }
        return this;
    }

    private record MoverHost(ActorRef<Command> self, ActorSystem<?> system, ReplicaHandle handle)
            implements ReplicaMover.Host {
        MoverHost(ActorContext<Command> context, ReplicaHandle handle) {
            this(context.getSelf(), context.getSystem(), handle);
        }

        @Override
        public void post(long delayMs, Runnable task) {
            Runnable send = () -> self.tell(new MoverTask(task));
            if (delayMs == 0) {
                send.run();
            } else {
                system.scheduler().scheduleOnce(Duration.ofMillis(delayMs), send, system.executionContext());
            }
        }

        @Override
        public ReplicaStatus status() {
            return handle.status();
        }

        @Override
        public void tell(ReplicaEvent event) {
            handle.tell(event);
        }

        @Override
        public void settled(DirectoryBinding.Settled report) {
            handle.setSettled(report);
        }

        @Override
        public void stalled(@Nullable String problem) {
            handle.setMoveProblem(problem);
        }
    }
}
