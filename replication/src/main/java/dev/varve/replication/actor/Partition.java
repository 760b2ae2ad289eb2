package dev.varve.replication.actor;

import dev.varve.replication.Failures;
import dev.varve.replication.replica.LostReplicaException;
import dev.varve.replication.replica.ReplicaFiles;
import dev.varve.replication.state.DataDirectory;
import dev.varve.storage.Ids;
import java.io.IOException;
import java.util.UUID;
import org.apache.pekko.actor.typed.ActorRef;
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
 * Owns this node's replica of one partition: opens it, runs its actor and stops it. A replica that is
 * lost or has failed stays offline, for it may no longer hold what it acknowledged.
 */
final class Partition extends AbstractBehavior<Partition.Command> {
    private static final Logger LOG = LoggerFactory.getLogger(Partition.class);

    sealed interface Command {}

    /** Closes the replica's files and ends this actor. */
    record Stop() implements Command {}

    private record Opened(ReplicaFiles files) implements Command {}

    private record NotOpened(Throwable cause) implements Command {}

    private final ReplicaHandle handle;
    private final ReplicaServices services;
    private final LocalReplicas replicas;
    private @Nullable ActorRef<Replica.Command> replica;
    private boolean offline;
    private boolean stopping;

    private Partition(
            ActorContext<Command> context, ReplicaHandle handle, ReplicaServices services, LocalReplicas replicas) {
        super(context);
        this.handle = handle;
        this.services = services;
        this.replicas = replicas;
    }

    static Behavior<Command> create(
            ReplicaHandle handle, UUID directoryId, ReplicaServices services, LocalReplicas replicas) {
        return Behaviors.setup(context -> {
            ActorRef<Command> self = context.getSelf();
            services.diskOpeners().execute(() -> self.tell(open(handle, directoryId, services)));
            return new Partition(context, handle, services, replicas);
        });
    }

    private static Command open(ReplicaHandle handle, UUID directoryId, ReplicaServices services) {
        DataDirectory directory = services.directories().get(directoryId);
        try {
            if (directory == null) {
                throw new LostReplicaException("its data directory, with the id " + Ids.format(directoryId)
                        + ", was emptied or is not in log.dirs");
            }
            return new Opened(
                    ReplicaFiles.open(directory, handle.spec(), handle.config().log(), System.currentTimeMillis()));
        } catch (IOException | RuntimeException e) {
            return new NotOpened(e);
        }
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Opened.class, this::onOpened)
                .onMessage(NotOpened.class, failed -> goOffline(failed.cause()))
                .onMessage(Stop.class, stop -> onStop())
                .onSignal(Terminated.class, this::onReplicaEnded)
                .build();
    }

    private Behavior<Command> onOpened(Opened opened) {
        replica = getContext()
                .spawn(
                        Replica.create(handle, opened.files(), services),
                        "replica",
                        LoopDispatcher.of(Replica.lane(handle, services)));
        getContext().watch(replica);
        handle.attach(replica);
        if (replicas.isRetiring()) {
            replica.tell(Replica.Signal.RETIRE);
        }
        return stopping ? onStop() : this;
    }

    private Behavior<Command> onStop() {
        stopping = true;
        if (replica != null) {
            replica.tell(Replica.Signal.STOP);
        }
        return offline ? Behaviors.stopped() : this;
    }

    private Behavior<Command> onReplicaEnded(Terminated ended) {
        replica = null;
        if (ended instanceof ChildFailed failed) {
            return goOffline(failed.cause());
        }
        return handle.failure().isDone() ? goOffline(handle.failure().join()) : Behaviors.stopped();
    }

    private Behavior<Command> goOffline(Throwable cause) {
        offline = true;
        String state = cause instanceof LostReplicaException ? "lost" : "offline";
        String line = "%s: this node's replica is %s, and neither votes nor acknowledges: %s"
                .formatted(handle.spec().name(), state, Failures.describe(cause));
        if (cause instanceof IOException) {
            LOG.error("{}", line);
        } else {
            LOG.error("{}", line, cause);
        }
        handle.failure().complete(cause);
        return stopping ? Behaviors.stopped() : this;
    }
}
