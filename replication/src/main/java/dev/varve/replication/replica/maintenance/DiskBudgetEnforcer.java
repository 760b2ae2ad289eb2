package dev.varve.replication.replica.maintenance;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.state.DiskBudget;
import dev.varve.storage.retention.DiskBudgetPlanner;
import dev.varve.storage.segment.SegmentMetadata;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Keeps one data directory within its {@link DiskBudget}. Near the budget it asks the consenting replicas for their segments,
 * has the {@link DiskBudgetPlanner} choose, and follows each request until its bytes are gone. Below that it sends no message.
 * All of it runs on its host's one thread.
 */
public final class DiskBudgetEnforcer {
    private static final long FOLLOW_UP_MS = 50;
    private static final long MIN_PATIENCE_MS = 1000;
    private static final long MAX_PATIENCE_MS = 8000;

    /** A replica that has let a request wait is asked last for this long. */
    private static final long SLOW_MS = 10_000;

    private static final long SPLIT_MS = 60_000;

    /** Over a budget that was set, deletions that free nothing for this long no longer excuse further writes. */
    private static final long STUCK_MS = 10_000;

    /** Some file systems report freed blocks this late. The budget must not shrink by them, or one trim would cause the next. */
    private static final long FREEING_MS = 30_000;

    public interface Host {
        long monotonicMs();

        /** Runs a task on the enforcer's thread. Any thread may call it. */
        void after(long delayMs, Runnable task);

        /** {@code disk.budget.bytes}, or {@link DiskBudget#UNSET}. */
        long setBytes();

        /** The directory's replicas whose topics have {@code retention.min.ms}. */
        List<PartitionId> consentingReplicas();

        boolean hasLeader(PartitionId partition);

        /** Calls back on any thread, with the replicas that answer within a moment. */
        void describe(List<PartitionId> partitions, Consumer<Map<PartitionId, ReplicaDescription>> then);

        void wake(PartitionId partition);
    }

    private record Want(long below, long sinceMs) {}

    private final DiskBudget budget;
    private final Host host;
    private final Map<PartitionId, Want> wants = new LinkedHashMap<>();
    private final Map<PartitionId, Long> slowUntilMs = new HashMap<>();
    private boolean asking;
    private boolean followingUp;
    private long budgetBytes;
    private long segmentBytes = Long.MAX_VALUE;
    private long horizonMs = Long.MIN_VALUE;
    private long patienceMs = MIN_PATIENCE_MS;
    private long freeingUntilMs = Long.MIN_VALUE;
    private long peakBytes;
    private long progressAtMs;

    public DiskBudgetEnforcer(DiskBudget budget, Host host) {
        this.budget = budget;
        this.host = host;
    }

    /** Call it twice a second. Writes and deletions bring further checks by themselves. */
    public void check() {
        List<PartitionId> consenting = host.consentingReplicas();
        budget.configure(host.setBytes(), !consenting.isEmpty());
        if (asking || !budget.isKnown()) {
            return;
        }
        long measured = budget.bytes();
        budgetBytes = host.monotonicMs() < freeingUntilMs && budget.setBytes() == DiskBudget.UNSET
                ? Math.max(measured, Math.min(budgetBytes, measured + measured / 20))
                : measured;
        long size =
                budget.planner(Math.max(budgetBytes, budget.leastScaleBytes())).segmentBytes(consenting.size());
        if (size != segmentBytes) {
            segmentBytes = size;
            publish();
            consenting.forEach(host::wake);
        }
        if (consenting.isEmpty() || (wants.isEmpty() && budget.usedBytes() < DiskBudgetPlanner.HIGH * budgetBytes)) {
            wants.clear();
            slowUntilMs.clear();
            peakBytes = 0;
            progressAtMs = host.monotonicMs();
            endRound(consenting.isEmpty() ? 0 : Long.MAX_VALUE);
        } else {
            asking = true;
            host.describe(consenting, answers -> host.after(0, () -> plan(consenting, answers)));
        }
    }

    private void plan(List<PartitionId> consenting, Map<PartitionId, ReplicaDescription> answers) {
        asking = false;
        long nowMs = host.monotonicMs();
        boolean wasWaiting = !wants.isEmpty() || !slowUntilMs.isEmpty() || answers.size() < consenting.size();
        Set<PartitionId> changed = settleWants(answers, nowMs);
        Map<PartitionId, DiskBudgetPlanner.Replica> replicas = new LinkedHashMap<>();
        for (PartitionId id : consenting) {
            Optional.ofNullable(answers.get(id))
                    .ifPresent(replica -> replicas.put(
                            id,
                            replica.forBudget(
                                    wants.getOrDefault(id, new Want(0, 0)).below(),
                                    slowUntilMs.getOrDefault(id, nowMs) > nowMs || !host.hasLeader(id))));
        }
        // Read after the answers, so that a deletion in between is counted twice and not missed.
        long usedBytes = budget.usedBytes();
        DiskBudgetPlanner.Plan<PartitionId> plan = budget.planner(budgetBytes).plan(replicas, usedBytes);
        plan.wantedBelow().forEach((id, below) -> {
            // Steady writes raise a request again and again, which must not hide that it is never granted.
            Want before = wants.get(id);
            boolean waiting =
                    before != null && requireNonNull(answers.get(id)).logStart().base() < before.below();
            wants.put(id, new Want(below, waiting ? requireNonNull(before).sinceMs() : nowMs));
            changed.add(id);
            freeingUntilMs = nowMs + FREEING_MS;
        });
        replicas.forEach((id, replica) -> {
            SegmentMetadata active = replica.segments().get(replica.segments().size() - 1);
            if (active.sizeInBytes() > 0 && active.firstArrivalMs() <= plan.horizonMs()) {
                changed.add(id);
            }
        });
        boolean stuck = isStuck(wasWaiting, usedBytes, nowMs);
        horizonMs = Math.max(horizonMs, plan.horizonMs());
        endRound(stuck ? 0 : replicas.size() < consenting.size() ? Long.MAX_VALUE : plan.releasableBytes());
        changed.forEach(host::wake);
    }

    /** Drops the requests that are met, and withdraws those that are not granted, so that others can go in their place. */
    private Set<PartitionId> settleWants(Map<PartitionId, ReplicaDescription> answers, long nowMs) {
        Set<PartitionId> dropped = new LinkedHashSet<>();
        long patience = patienceMs;
        wants.forEach((id, want) -> {
            ReplicaDescription replica = answers.get(id);
            boolean granted = replica != null && replica.logStart().base() >= want.below();
            if (granted
                    && (requireNonNull(replica).segments().get(0).baseOffset() >= want.below()
                            || !replica.cleanerError().isEmpty())) {
                dropped.add(id);
                patienceMs = MIN_PATIENCE_MS;
            } else if (replica == null || nowMs - want.sinceMs() > (replica.splitting() ? SPLIT_MS : patience)) {
                dropped.add(id);
                slowUntilMs.put(id, nowMs + SLOW_MS);
                // If all are slow, changing between them would let none finish.
                patienceMs = Math.min(MAX_PATIENCE_MS, 2 * patience);
            }
        });
        wants.keySet().removeAll(dropped);
        slowUntilMs.values().removeIf(untilMs -> untilMs <= nowMs);
        return dropped;
    }

    private boolean isStuck(boolean wasWaiting, long usedBytes, long nowMs) {
        if (!wasWaiting || usedBytes < peakBytes - budgetBytes / 1000) {
            peakBytes = usedBytes;
            progressAtMs = nowMs;
        }
        peakBytes = Math.max(peakBytes, usedBytes);
        return nowMs - progressAtMs > STUCK_MS;
    }

    private void endRound(long releasableBytes) {
        horizonMs = wants.isEmpty() ? Long.MIN_VALUE : horizonMs;
        publish();
        budget.allowOverBy(releasableBytes);
        long alarmBytes = Math.max(
                (long) (DiskBudgetPlanner.HIGH * budgetBytes),
                budget.usedBytes() + Math.max(segmentBytes, budgetBytes / 100));
        budget.alarmAt(budget.isInUse() ? alarmBytes : Long.MAX_VALUE, () -> host.after(0, this::check));
        if (!wants.isEmpty() && !followingUp) {
            followingUp = true;
            host.after(FOLLOW_UP_MS, () -> {
                followingUp = false;
                check();
            });
        }
    }

    private void publish() {
        budget.request(
                segmentBytes,
                horizonMs,
                wants.entrySet().stream()
                        .collect(
                                toMap(Map.Entry::getKey, each -> each.getValue().below())));
    }
}
