package dev.varve.node.retention;

import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.replica.GroupOffsetCache;
import dev.varve.replication.replica.maintenance.DiskBudgetEnforcer;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.DiskBudget;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a node's disk budgets, and its polling of the groups that hold records. They have a thread to themselves, because a late trim can fill a disk. */
public final class RetentionInputs implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RetentionInputs.class);

    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-retention", true));
    private final List<DiskBudgetEnforcer> enforcers = new ArrayList<>();
    private final List<DataDirectory> directories;
    private final LocalReplicas replicas;
    private final GroupOffsetPoller poller;
    private volatile long budgetBytes = DiskBudget.UNSET;
    private boolean wasInUse;

    public RetentionInputs(
            Collection<DataDirectory> directories,
            LocalReplicas replicas,
            GroupOffsetCache cache,
            GroupOffsetsClient coordinators) {
        this.directories = List.copyOf(directories);
        this.replicas = replicas;
        poller = new GroupOffsetPoller(replicas, cache, coordinators, thread);
        directories.forEach(directory -> enforcers.add(new DiskBudgetEnforcer(
                directory.budget(),
                new BudgetHost(directory, replicas, coordinators.leaders(), () -> budgetBytes, thread))));
    }

    /** No budget applies before the first call, since the metadata may override the node's file. */
    public void setBudget(long bytes) {
        budgetBytes = bytes;
    }

    /** Call it twice a second, from one thread. A node that uses neither feature does not even wake this one. */
    public void tick() {
        boolean inUse = budgetBytes != DiskBudget.UNSET
                || replicas.all().stream()
                        .map(replica -> replica.config().log().retention())
                        .anyMatch(policy ->
                                policy.consent().isGiven() || policy.hold().isSet());
        if ((inUse || wasInUse) && !thread.isShutdown()) {
            thread.execute(() -> runLogged(() -> {
                enforcers.forEach(DiskBudgetEnforcer::check);
                poller.tick();
            }));
        }
        wasInUse = inUse
                || directories.stream()
                        .anyMatch(directory -> directory.budget().isInUse()
                                || directory.budget().refusesWrites());
    }

    static void runLogged(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException e) {
            LOG.error("a check of the disk budget or of retention.groups has failed, and will be repeated", e);
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}
