package dev.varve.replication.actor;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.replication.raft.ReplicaDivergedException;
import dev.varve.replication.raft.TargetVoters;
import dev.varve.replication.replica.DirectoryBinding;
import dev.varve.replication.replica.LostReplicaException;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaEvent;
import dev.varve.replication.replica.ReplicaInput;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.TopicCounters;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorRef;
import org.jspecify.annotations.Nullable;

/** A local replica as other threads see it: its latest status, and the way to its actor. Thread-safe. */
public final class ReplicaHandle {
    private static final TopicCounters UNCOUNTED = new TopicCounters(null);

    private final ReplicaSpec spec;
    private final Set<Runnable> watchers = ConcurrentHashMap.newKeySet(2);
    private final boolean mayBeNew;
    private volatile UUID directoryId;
    private volatile DirectoryBinding.@Nullable Settled settled;
    private volatile @Nullable String moveProblem;
    private volatile @Nullable Throwable problem;
    private volatile TargetVoters target;
    private volatile boolean diskHangs;
    private volatile TopicCounters counters = UNCOUNTED;
    private volatile ReplicaConfig config;
    private volatile ReplicaStatus status = ReplicaStatus.OFFLINE;
    private volatile @Nullable ActorRef<ReplicaInput> actor;

    ReplicaHandle(Assignment assignment) {
        spec = assignment.spec();
        config = assignment.config();
        target = assignment.target();
        directoryId = assignment.directories().source();
        mayBeNew = assignment.mayBeNew();
    }

    public ReplicaSpec spec() {
        return spec;
    }

    public ReplicaConfig config() {
        return config;
    }

    public ReplicaStatus status() {
        return status;
    }

    /** Why the replica is not running, if something is wrong. */
    public Optional<Throwable> problem() {
        return Optional.ofNullable(problem);
    }

    /** Whether it can only be replaced by a new replica. */
    public boolean isLost() {
        return problem instanceof LostReplicaException || problem instanceof ReplicaDivergedException;
    }

    /** The data directory that it runs in, or was last opened in. */
    public UUID directoryId() {
        return directoryId;
    }

    synchronized void setDirectoryId(UUID id) {
        diskHangs &= id.equals(directoryId); // The new directory's monitor speaks up only if its own disk hangs.
        directoryId = id;
    }

    /** How its last move between directories has ended. */
    public Optional<DirectoryBinding.Settled> settled() {
        return Optional.ofNullable(settled);
    }

    void setSettled(DirectoryBinding.Settled report) {
        settled = report;
    }

    /** Why its move between directories does not get on. */
    public Optional<String> moveProblem() {
        return Optional.ofNullable(moveProblem);
    }

    void setMoveProblem(@Nullable String reason) {
        moveProblem = reason;
    }

    /** Its topic's counters on this node, once the replica has run. */
    public TopicCounters counters() {
        return counters;
    }

    void countIn(TopicCounters topics) {
        counters = topics;
    }

    public TargetVoters target() {
        return target;
    }

    public boolean diskHangs() {
        return diskHangs;
    }

    /** Its data directory has started or stopped hanging, or its free space has changed. */
    public synchronized void diskChanged(boolean hangs) {
        diskHangs = hangs;
        tell(new ReplicaEvent.DiskChanged(hangs));
    }

    /** Has it evaluate retention again. */
    public void wake() {
        tell(new ReplicaEvent.Maintain());
    }

    /** Stops the replica, which is then opened again through recovery. */
    public void fail(Throwable cause) {
        tell(new ReplicaEvent.Fail(cause));
    }

    /** The leader changes the voters step by step to this target, unless it knows a later one. */
    public synchronized void setTargetVoters(TargetVoters newTarget) {
        if (newTarget.version() > target.version()) {
            target = newTarget;
            tell(new ReplicaEvent.SetTargetVoters(newTarget));
        }
    }

    boolean mayBeNew() {
        return mayBeNew;
    }

    void setProblem(@Nullable Throwable cause) {
        problem = cause;
    }

    public void send(Request request) {
        tell(request);
    }

    /** Sends a request, and completes with nothing if the replica refuses or takes too long. */
    public <T> CompletableFuture<Optional<T>> call(
            Function<Consumer<ReplicaResult<T>>, Request> request, long timeoutMs) {
        CompletableFuture<Optional<T>> call = new CompletableFuture<>();
        send(request.apply(outcome -> call.complete(
                outcome instanceof ReplicaResult.Done<T> done ? Optional.of(done.value()) : Optional.empty())));
        return call.completeOnTimeout(Optional.empty(), timeoutMs, MILLISECONDS);
    }

    /** Calls this on the replica's thread whenever its status changes, so it must be quick. */
    public void watch(Runnable watcher) {
        watchers.add(watcher);
    }

    public void unwatch(Runnable watcher) {
        watchers.remove(watcher);
    }

    void tell(ReplicaInput input) {
        ActorRef<ReplicaInput> running = actor;
        if (running == null) {
            input.discard();
        } else {
            running.tell(input);
        }
    }

    void attach(@Nullable ActorRef<ReplicaInput> running) {
        actor = running;
    }

    void configure(ReplicaConfig newConfig) {
        config = newConfig;
        tell(new ReplicaEvent.Configure(newConfig));
    }

    void publish(ReplicaStatus newStatus) {
        status = newStatus;
        watchers.forEach(Runnable::run);
    }
}
