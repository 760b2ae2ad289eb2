package dev.varve.node.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.util.HumanFormat;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.budget.HeapBudgets;
import dev.varve.replication.replica.budget.TopicBudget;

/** Reports the topics that have used up their share of the {@link HeapBudgets}, and frees what silent producers hold. */
final class HeapBudgetMonitor {
    /** Past the longest that Kafka's clients retry by default, after which a producer's last batches are no longer needed. */
    private static final long SILENT_PRODUCER_MS = 360_000;

    private static final long FORGET_INTERVAL_NANOS = SECONDS.toNanos(10);

    private final HeapBudgets budgets;
    private final LocalReplicas replicas;
    private final Limit producerLimit;
    private final Limit segmentLimit;
    private long forgotAtNanos = System.nanoTime();

    HeapBudgetMonitor(HeapBudgets budgets, LocalReplicas replicas, LimitMonitor limits) {
        this.budgets = budgets;
        this.replicas = replicas;
        this.producerLimit = limits.named("producer_memory");
        this.segmentLimit = limits.named("segment_memory");
    }

    void tick() {
        budgets.segments()
                .heaviestOverShare()
                .ifPresent(
                        use -> segmentLimit.reached(
                                describe(use, "segments", budgets.segments())
                                        + ", so it rolls less often than its settings ask; raise its segment.bytes or segment.ms, or the heap"));
        budgets.producers().heaviestOverShare().ifPresent(use -> {
            producerLimit.reached(describe(use, "idempotent producers", budgets.producers())
                    + ", so its new ones wait until others have been silent for "
                    + HumanFormat.duration(SILENT_PRODUCER_MS));
            forgetSilentProducers();
        });
    }

    private static String describe(TopicBudget.Use use, String things, TopicBudget budget) {
        return "topic %s has %d of the node's %d %s, and the heap has room for %d"
                .formatted(use.topic(), use.count(), budget.total(), things, budget.capacity());
    }

    private void forgetSilentProducers() {
        if (System.nanoTime() - forgotAtNanos >= FORGET_INTERVAL_NANOS) {
            forgotAtNanos = System.nanoTime();
            replicas.all()
                    .forEach(replica -> replica.send(new Request.ForgetProducers(SILENT_PRODUCER_MS, left -> {})));
        }
    }
}
