package dev.varve.replication.actor;

import static java.util.Objects.requireNonNull;

import dev.varve.replication.Failures;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.directory.LogDirectory;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongPredicate;
import org.apache.pekko.actor.DeadLetter;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.eventstream.EventStream;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts, reconfigures, stops and deletes this node's replicas as the metadata changes, like Kafka's
 * ReplicaManager.applyDelta. Work is serialised by directory name, so that a deleted topic's replica is gone before a
 * new topic of the same name gets one.
 */
public final class Partitions extends AbstractBehavior<Partitions.Command> {
    private static final Logger LOG = LoggerFactory.getLogger(Partitions.class);

    private static final Duration DELETE_AGAIN = Duration.ofMillis(500);

    public sealed interface Command {}

    /**
     * A change in this node's replicas. Those that it does not name stay as they are.
     *
     * @param changed replicas that are new, or have new settings or target voters
     * @param removed replicas that the metadata no longer assigns to this node
     * @param wasIssued whether the committed metadata has ever issued a replica id. A replica that is not assigned is
     *     deleted only if so: that proves a committed deletion, even after a snapshot has replaced the event. Absence
     *     alone proves nothing, since a forced election can lose the event that created the replica.
     */
    public record Assign(List<Assignment> changed, List<ReplicaSpec> removed, LongPredicate wasIssued)
            implements Command {
        /** Removes none. */
        public Assign(List<Assignment> added, LongPredicate wasIssued) {
            this(added, List.of(), wasIssued);
        }
    }

    /** Closes every replica, and then ends this actor. */
    public record Stop(CompletableFuture<Void> done) implements Command {}

    private record Ended(String name) implements Command {}

    private record Deleted(String name) implements Command {}

    private record NotDeleted(String name, String problem) implements Command {}

    private record DeleteAgain(String name) implements Command {}

    private record Running(ActorRef<Partition.Command> actor, ReplicaHandle handle) {}

    /** A replica's directory and stored state. */
    private record StaleReplica(DataDirectory data, String topic, int partition, long replicaId) {}

    /** The state of one partition directory name, such as {@code orders-0}. */
    private static final class Slot {
        final Set<StaleReplica> pendingDeletion = new LinkedHashSet<>();

        @Nullable
        Assignment wanted;

        @Nullable
        Running running;

        @Nullable
        StaleReplica runningFiles;

        boolean busy;

        /** The id of a replica here that ended as lost. */
        long lostId;

        final RateLimitedLogger problems = new RateLimitedLogger(LOG, RateLimitedLogger.Policy.RETRIES);
    }

    private final ReplicaServices services;
    private final LocalReplicas replicas;
    private final Map<String, Slot> slots = new HashMap<>();

    /** The directory names of the replicas that exist here and are not assigned, by id. Usually empty. */
    private final Map<Long, String> unassigned = new LinkedHashMap<>();

    private @Nullable CompletableFuture<Void> stopped;

    private Partitions(ActorContext<Command> context, ReplicaServices services, LocalReplicas replicas) {
        super(context);
        this.services = services;
        this.replicas = replicas;
        for (DataDirectory data : services.directories().values()) {
            for (StoredReplica stored : data.stateLog().replicas()) {
                unassigned.put(
                        stored.replicaId(),
                        stored.topic() + "-" + stored.partition().index());
            }
        }
    }

    public static Behavior<Command> create(ReplicaServices services, LocalReplicas replicas) {
        return Behaviors.setup(context -> {
            // An input that reaches a stopped replica may still hold a buffer, or a client that waits for its answer.
            ActorRef<DeadLetter> deadLetterHandler =
                    context.spawn(Behaviors.<DeadLetter>receiveMessage(Partitions::discard), "dead-letters");
            context.getSystem().eventStream().tell(new EventStream.Subscribe<>(DeadLetter.class, deadLetterHandler));
            return new Partitions(context, services, replicas);
        });
    }

    private static Behavior<DeadLetter> discard(DeadLetter letter) {
        if (letter.message() instanceof ReplicaInput input) {
            input.discard();
        }
        return Behaviors.same();
    }

    @Override
    public Receive<Command> createReceive() {
        return newReceiveBuilder()
                .onMessage(Assign.class, this::onAssign)
                .onMessage(Ended.class, ended -> onEnded(ended.name()))
                .onMessage(Deleted.class, deleted -> onDeletionEnded(deleted.name()))
                .onMessage(NotDeleted.class, this::onNotDeleted)
                .onMessage(DeleteAgain.class, again -> resume(again.name(), slot(again.name())))
                .onMessage(Stop.class, this::onStop)
                .build();
    }

    private Behavior<Command> onAssign(Assign assign) {
        assign.removed().forEach(spec -> unassigned.put(spec.self().id(), spec.name()));
        assign.changed()
                .forEach(
                        assignment -> unassigned.remove(assignment.spec().self().id()));
        Set<String> touched = new LinkedHashSet<>();
        for (long replicaId : List.copyOf(unassigned.keySet())) {
            if (assign.wasIssued().test(replicaId)) {
                String name = requireNonNull(unassigned.remove(replicaId));
                markForDeletion(slot(name), replicaId);
                touched.add(name);
            }
        }
        for (Assignment assignment : assign.changed()) {
            slot(assignment.spec().name()).wanted = assignment;
            touched.add(assignment.spec().name());
        }
        touched.forEach(this::advance);
        return this;
    }

    private void markForDeletion(Slot slot, long replicaId) {
        for (DataDirectory data : services.directories().values()) {
            data.stateLog()
                    .replica(replicaId)
                    .ifPresent(stored -> slot.pendingDeletion.add(new StaleReplica(
                            data, stored.topic(), stored.partition().index(), replicaId)));
        }
        if (slot.wanted != null && slot.wanted.spec().self().id() == replicaId) {
            slot.wanted = null;
            Optional.ofNullable(slot.runningFiles)
                    .ifPresent(slot.pendingDeletion::add); // Its state may not be stored yet.
            slot.runningFiles = null;
        }
    }

    private Slot slot(String name) {
        return slots.computeIfAbsent(name, unused -> new Slot());
    }

    /** Takes the next step for a name: stop, delete, or start. */
    private void advance(String name) {
        Slot slot = slot(name);
        Assignment wanted = stopped == null ? slot.wanted : null;
        if (slot.busy) {
            return;
        }
        if (slot.running != null) {
            ReplicaHandle handle = slot.running.handle();
            if (wanted == null || !wanted.spec().equals(handle.spec())) {
                slot.busy = true;
                slot.running.actor().tell(new Partition.Stop());
            } else {
                handle.setTargetVoters(wanted.target());
                slot.running.actor().tell(new Partition.Rebind(wanted.directories()));
                if (!wanted.config().equals(handle.config())) {
                    handle.configure(wanted.config());
                }
            }
        } else if (!slot.pendingDeletion.isEmpty()) {
            delete(name, slot);
        } else if (wanted != null) {
            start(name, slot, wanted);
        } else {
            slots.remove(name);
        }
    }

    private void start(String name, Slot slot, Assignment assignment) {
        ReplicaSpec spec = assignment.spec();
        ReplicaHandle handle = replicas.handleFor(assignment);
        handle.configure(assignment.config());
        handle.setTargetVoters(assignment.target());
        ActorRef<Partition.Command> actor = getContext()
                .spawn(
                        Partition.create(handle, assignment.directories(), services, replicas),
                        name + "@" + spec.self().id());
        getContext().watchWith(actor, new Ended(name));
        slot.running = new Running(actor, handle);
        DataDirectory data = services.directories().get(assignment.directories().source());
        slot.runningFiles = data == null
                ? null
                : new StaleReplica(
                        data,
                        spec.topic(),
                        spec.partition().index(),
                        spec.self().id());
    }

    /** Such a replica was on a disk that was missing for a while. Its successor may not have all of its records yet. */
    private static boolean isReplaced(StaleReplica stale, @Nullable Assignment wanted) {
        return wanted != null
                && !wanted.directories().source().equals(stale.data().id())
                && stale.data()
                        .stateLog()
                        .replica(stale.replicaId())
                        .filter(stored -> !stored.inactive()
                                && stored.partition().equals(wanted.spec().partition()))
                        .isPresent();
    }

    private void delete(String name, Slot slot) {
        StaleReplica stale = slot.pendingDeletion.iterator().next();
        slot.busy = true;
        ActorRef<Command> self = getContext().getSelf();
        boolean lost = slot.lostId == stale.replicaId() || isReplaced(stale, slot.wanted);
        stale.data().workers().backgroundPool().execute(() -> {
            try {
                // The state goes last, so that a deletion that a crash cut short is found again.
                LogDirectory directory = stale.data().partitionDirectory(stale.topic(), stale.partition());
                if (lost && directory.holdsRecords()) {
                    LOG.warn(
                            "{}: what is left of the lost replica is in {}",
                            name,
                            directory.setAside(Long.toString(stale.replicaId())));
                } else {
                    directory.delete();
                }
                stale.data().stateLog().remove(stale.replicaId()).join();
                self.tell(new Deleted(name));
            } catch (IOException | RuntimeException e) {
                self.tell(new NotDeleted(name, Failures.describe(e)));
            }
        });
    }

    /**
     * If a new replica wants the same directory, it has to wait for a retry to succeed, or that retry would delete its
     * records. Otherwise the next {@link Assign} tries again.
     */
    private Behavior<Command> onNotDeleted(NotDeleted failed) {
        Slot slot = slot(failed.name());
        slot.problems.error(failed.name() + ": cannot be deleted yet: " + failed.problem());
        StaleReplica stale = slot.pendingDeletion.iterator().next();
        if (stopped != null
                || slot.wanted == null
                || !slot.wanted.directories().source().equals(stale.data().id())) {
            unassigned.put(stale.replicaId(), failed.name());
            return onDeletionEnded(failed.name());
        }
        getContext().scheduleOnce(DELETE_AGAIN, getContext().getSelf(), new DeleteAgain(failed.name()));
        return this;
    }

    private Behavior<Command> onEnded(String name) {
        Slot slot = slot(name);
        ReplicaHandle handle = requireNonNull(slot.running).handle();
        slot.lostId = handle.isLost() ? handle.spec().self().id() : 0;
        replicas.remove(handle);
        slot.running = null;
        long replicaId = handle.spec().self().id();
        if (slot.pendingDeletion.stream().anyMatch(stale -> stale.replicaId() == replicaId)) {
            markForDeletion(slot, replicaId); // A move may have begun a copy since.
        }
        return resume(name, slot);
    }

    private Behavior<Command> onDeletionEnded(String name) {
        Slot slot = slot(name);
        slot.pendingDeletion.remove(slot.pendingDeletion.iterator().next());
        return resume(name, slot);
    }

    private Behavior<Command> resume(String name, Slot slot) {
        slot.busy = false;
        advance(name);
        return stopIfDone();
    }

    private Behavior<Command> onStop(Stop stop) {
        stopped = stop.done();
        List.copyOf(slots.keySet()).forEach(this::advance);
        return stopIfDone();
    }

    private Behavior<Command> stopIfDone() {
        if (stopped == null || !slots.isEmpty()) {
            return this;
        }
        stopped.complete(null);
        return Behaviors.stopped();
    }
}
