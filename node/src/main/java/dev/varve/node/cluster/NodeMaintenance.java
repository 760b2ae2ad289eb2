package dev.varve.node.cluster;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.MaintenanceConfig;
import dev.varve.node.disk.LogDirMonitor;
import dev.varve.node.disk.Scrubber;
import dev.varve.node.metadata.MetadataCatchUp;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.retention.RetentionInputs;
import dev.varve.proto.metadata.PartitionAssignment;
import dev.varve.replication.PartitionId;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.peer.IndirectLeaderView;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.budget.HeapBudgets;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a node's periodic tasks. It checks the disks, asks peers about unreachable nodes, compares its metadata with
 * theirs, registers with the controller, reports lost replicas and finished reassignments, and transfers leadership to
 * preferred replicas.
 */
public final class NodeMaintenance implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NodeMaintenance.class);
    private static final long TICK_MS = 500;

    private static final int TICKS_TO_COMPARE_METADATA = 2;

    private final MaintenanceConfig policy;
    private final LocalNode node;
    private final IndirectLeaderView indirectLeaders;
    private final MetadataCatchUp catchUp;
    private final Consumer<String> onIdentityLost;
    private final Scrubber scrubber;
    private final RetentionInputs retention;
    private final HeapBudgetMonitor heapBudgets;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("varve-upkeep", true));
    private CompletableFuture<?> controllerRequest = completedFuture(null);
    private long ticks;

    /** {@code onIdentityLost} is given the reason if the node has lost its data, and must restart as a new one. */
    public NodeMaintenance(
            MaintenanceConfig policy,
            LocalNode node,
            Scrubber scrubber,
            IndirectLeaderView indirectLeaders,
            MetadataCatchUp catchUp,
            HeapBudgets heapBudgets,
            RetentionInputs retention,
            Consumer<String> onIdentityLost) {
        this.retention = retention;
        this.catchUp = catchUp;
        this.policy = policy;
        this.node = node;
        this.indirectLeaders = indirectLeaders;
        this.onIdentityLost = onIdentityLost;
        this.scrubber = scrubber;
        this.heapBudgets = new HeapBudgetMonitor(heapBudgets, node.replicas(), node.limits());
    }

    public void start() {
        var unused = thread.scheduleWithFixedDelay(this::tickSafely, TICK_MS, TICK_MS, MILLISECONDS);
        if (policy.scrubBytesPerSecond() > 0) {
            scrubber.start();
        }
    }

    /** Runs the tasks now, ahead of their schedule. */
    public void runNow() {
        if (!thread.isShutdown()) {
            thread.execute(this::tickSafely);
        }
    }

    private void tickSafely() {
        try {
            tick();
        } catch (RuntimeException e) {
            LOG.error("upkeep has failed, and will go on", e);
        }
    }

    private void tick() {
        retention.tick();
        for (LogDirMonitor disk : node.disks()) {
            disk.tick(node.replicas(), (int) Math.max(2, policy.diskTimeoutMs() / TICK_MS));
            if (disk.isWiped()) {
                onIdentityLost.accept(disk.path() + " has been emptied");
            }
        }
        ReplicaHandle metadata = node.replicas().find(PartitionId.METADATA);
        if (metadata != null && metadata.isLost()) {
            onIdentityLost.accept("its replica of the metadata is lost");
        }
        Set<Integer> others = new HashSet<>(node.metadata().image().nodes().keySet());
        others.remove(node.self().getNodeId());
        indirectLeaders.refresh(others);
        if (ticks % TICKS_TO_COMPARE_METADATA == 0) {
            catchUp.tick();
        }
        if (controllerRequest.isDone() && node.metadata().ready().isDone()) {
            controllerRequest = askController();
        }
        heapBudgets.tick();
        ticks++;
        if (policy.balanceLeaders() && ticks % (policy.balanceIntervalSeconds() * 1000L / TICK_MS) == 0) {
            node.replicas().all().stream()
                    .filter(NodeMaintenance::shouldYieldToPreferred)
                    .forEach(replica ->
                            node.replicas().yieldToPreferred(replica.spec().partition()));
        }
    }

    private CompletableFuture<?> askController() {
        if (!node.isRegistered()) {
            return node.register();
        }
        MetadataImage image = node.metadata().image();
        List<ReplicaHandle> lost = new ArrayList<>();
        List<ReplicaHandle> reassigned = new ArrayList<>();
        for (ReplicaHandle replica : node.replicas().all()) {
            PartitionId partition = replica.spec().partition();
            ReplicaStatus status = replica.status();
            // With no leader elsewhere this may have been the last copy, and its disk may yet come back.
            if (replica.isLost()
                    && replica.target().voters().contains(replica.spec().self())
                    && node.leaders().leaderOf(partition).isPresent()) {
                lost.add(replica);
            } else if (status.serving()
                    && replica.target().version() > 0
                    && replica.target().isReachedBy(status.epochHistory().last())
                    && image.partition(partition)
                            .filter(PartitionAssignment::getPending)
                            .isPresent()) {
                reassigned.add(replica);
            }
        }
        return CompletableFuture.allOf(
                node.reportSettledMoves(),
                node.cancelMovesToMissingDirectories(),
                lost.isEmpty() ? completedFuture(null) : node.replace(lost),
                reassigned.isEmpty() ? completedFuture(null) : node.finishReassignment(reassigned));
    }

    /** The metadata partition stays where it is, because moving it balances nothing. */
    private static boolean shouldYieldToPreferred(ReplicaHandle replica) {
        ReplicaStatus status = replica.status();
        if (!status.serving() || replica.spec().partition().equals(PartitionId.METADATA)) {
            return false;
        }
        ReplicaId preferred = status.epochHistory().last().voters().get(0);
        return !preferred.equals(replica.spec().self()) && status.inSyncNodes().contains(preferred.nodeId());
    }

    @Override
    public void close() {
        thread.shutdown();
        scrubber.stop();
        retention.close();
    }
}
