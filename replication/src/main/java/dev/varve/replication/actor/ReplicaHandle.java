package dev.varve.replication.actor;

import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pekko.actor.typed.ActorRef;
import org.jspecify.annotations.Nullable;

/** A local replica as other threads see it: its latest status, and the way to its actor. Thread-safe. */
public final class ReplicaHandle {
    private final ReplicaSpec spec;
    private final Set<Runnable> watchers = ConcurrentHashMap.newKeySet(2);
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private volatile ReplicaConfig config;
    private volatile ReplicaStatus status = ReplicaStatus.OFFLINE;
    private volatile @Nullable ActorRef<Replica.Command> actor;

    ReplicaHandle(Assignment assignment) {
        spec = assignment.spec();
        config = assignment.config();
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

    /** Completes if the replica turns out lost or damaged, or its disk fails. */
    public CompletableFuture<Throwable> failure() {
        return failure;
    }

    public void ask(Request request) {
        tell(new Replica.Serve(request));
    }

    /** Calls this on the replica's thread whenever its status changes, so it must be quick. */
    public void watch(Runnable watcher) {
        watchers.add(watcher);
    }

    public void unwatch(Runnable watcher) {
        watchers.remove(watcher);
    }

    void tell(Replica.Command command) {
        ActorRef<Replica.Command> running = actor;
        if (running == null) {
            command.abandon();
        } else {
            running.tell(command);
        }
    }

    void attach(@Nullable ActorRef<Replica.Command> running) {
        actor = running;
    }

    void configure(ReplicaConfig newConfig) {
        config = newConfig;
        tell(new Replica.Configure(newConfig));
    }

    void publish(ReplicaStatus newStatus) {
        status = newStatus;
        watchers.forEach(Runnable::run);
    }
}
