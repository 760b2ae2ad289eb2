package dev.varve.storage.retention;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Estimates one replica's disk use under a steady write rate, for {@code varve plan}.
 *
 * @param limitBytes what the limit itself comes to, with no overshoot
 * @param cause the limit that is reached first
 * @param historyMs how long that limit keeps a record
 */
public record DiskUse(
        double limitBytes, double expectedBytes, double worstBytes, DeletionReason cause, long historyMs) {
    /** How long a retention decision may take to become a deletion. The guarantee on size allows for this much. */
    private static final double REACTION_MS = 2000;

    /** Empty if nothing bounds the log. */
    public static Optional<DiskUse> of(double bytesPerSecond, RetentionPolicy policy, int segmentBytes) {
        return of(bytesPerSecond, policy, segmentBytes, SaturatingTime.NEVER);
    }

    /** The same, with a disk budget that deletes from the age of {@code budgetMs}. */
    public static Optional<DiskUse> of(double bytesPerSecond, RetentionPolicy policy, int segmentBytes, long budgetMs) {
        double rate = bytesPerSecond / 1000;
        double spanMs = Math.min(policy.segmentMs(), policy.rollSpanMs());
        double segment = Math.min(rate * spanMs, (double) Math.min(segmentBytes, policy.rollBytes()));
        double checkMs = policy.hasGuarantee() ? 0 : policy.checkIntervalMs();
        // Replicas tend to roll together, so on average half a segment waits to go. At worst two do.
        double usualWait = rate * (checkMs / 2 + policy.deleteDelayMs());
        double longestWait = rate * (checkMs + policy.deleteDelayMs() + REACTION_MS);
        List<DiskUse> limits = new ArrayList<>();
        if (policy.limitsTime()) {
            double limit = rate * policy.timeMs();
            limits.add(new DiskUse(
                    limit,
                    limit + segment / 2 + usualWait,
                    limit + Math.min(2 * segment + longestWait, rate * policy.slackMs()),
                    DeletionReason.AGE,
                    policy.timeMs()));
        }
        if (policy.limitsBytes()) {
            double limit = policy.bytes();
            limits.add(
                    policy.hasGuarantee()
                            ? new DiskUse(
                                    limit,
                                    limit - policy.rollBytes() - segment / 2,
                                    limit + longestWait,
                                    DeletionReason.SIZE,
                                    (long) ((limit - 2 * policy.rollBytes()) / rate))
                            : new DiskUse(
                                    limit,
                                    limit + segment / 2 + usualWait,
                                    limit + 2 * segment + longestWait,
                                    DeletionReason.SIZE,
                                    (long) (limit / rate)));
        }
        if (budgetMs != SaturatingTime.NEVER) {
            double least = rate * budgetMs;
            double usualShare = (DiskBudgetPlanner.LOW + DiskBudgetPlanner.HIGH) / 2;
            limits.add(new DiskUse(
                    least,
                    least * usualShare / DiskBudgetPlanner.LOW,
                    least / DiskBudgetPlanner.LOW,
                    DeletionReason.DISK_BUDGET,
                    budgetMs));
        }
        double worst = limits.stream().mapToDouble(DiskUse::worstBytes).min().orElse(0);
        return limits.stream()
                .min(Comparator.comparingDouble(DiskUse::expectedBytes))
                .map(first -> new DiskUse(first.limitBytes, first.expectedBytes, worst, first.cause, first.historyMs));
    }
}
