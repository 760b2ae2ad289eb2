package dev.varve.node.retention;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.util.Futures;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.maintenance.DiskBudgetEnforcer;
import dev.varve.replication.state.DataDirectory;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Connects one data directory's {@link DiskBudgetEnforcer} to the node's replicas and settings. */
record BudgetHost(
        DataDirectory directory,
        LocalReplicas replicas,
        LeaderRegistry leaders,
        LongSupplier setting,
        ScheduledExecutorService thread)
        implements DiskBudgetEnforcer.Host {
    private static final long ANSWER_MS = 1000;

    @Override
    public long monotonicMs() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }

    @Override
    public void after(long delayMs, Runnable task) {
        try {
            var unused = thread.schedule(() -> RetentionInputs.runLogged(task), delayMs, MILLISECONDS);
        } catch (RejectedExecutionException stopping) {
            // Nothing is left to keep within its budget.
        }
    }

    @Override
    public long setBytes() {
        return setting.getAsLong();
    }

    @Override
    public List<PartitionId> consentingReplicas() {
        UUID id = directory.id();
        return replicas.all().stream()
                .filter(replica -> replica.config().log().retention().consent().isGiven()
                        && replica.directoryId().equals(id)
                        && !replica.status().equals(ReplicaStatus.OFFLINE))
                .map(replica -> replica.spec().partition())
                .toList();
    }

    @Override
    public boolean hasLeader(PartitionId partition) {
        return leaders.leaderOf(partition).isPresent();
    }

    @Override
    public void describe(List<PartitionId> partitions, Consumer<Map<PartitionId, ReplicaDescription>> then) {
        Map<PartitionId, ReplicaDescription> answers = new ConcurrentHashMap<>();
        var unused = Futures.all(partitions.stream()
                        .map(replicas::find)
                        .filter(Objects::nonNull)
                        .map(replica -> replica.call(Request.Inspect::new, ANSWER_MS)
                                .thenAccept(answer -> answer.ifPresent(
                                        found -> answers.put(replica.spec().partition(), found))))
                        .toList())
                .whenComplete((done, failure) -> then.accept(answers));
    }

    @Override
    public void wake(PartitionId partition) {
        Optional.ofNullable(replicas.find(partition)).ifPresent(ReplicaHandle::wake);
    }
}
