package dev.varve.node.report.status;

import dev.varve.proto.operations.BudgetState;
import org.jspecify.annotations.Nullable;

/**
 * A data directory against its budget, for {@code varve cluster budget} and the console.
 *
 * @param set false if the budget is what keeps the file system 85% full at most
 * @param hasConsent whether any of its topics has {@code retention.min.ms}
 * @param releasableBytes what topics' consent lets it delete. If this is null, the figures after it are not known
 * @param historyMs the age from which consenting records go at the present rates. Null if the budget never takes any
 * @param exhaustedInMs until the rest alone fills the budget. Null if it stops growing first
 */
public record BudgetReport(
        long budgetBytes,
        boolean set,
        boolean hasConsent,
        long usedBytes,
        @Nullable Long releasableBytes,
        @Nullable Long historyMs,
        @Nullable Long exhaustedInMs) {
    public static BudgetReport of(BudgetState state) {
        BudgetState.Outlook outlook = state.getOutlook();
        return new BudgetReport(
                state.getBudgetBytes(),
                state.getIsSet(),
                state.getHasConsent(),
                state.getUsedBytes(),
                state.hasOutlook() ? outlook.getReleasableBytes() : null,
                outlook.hasHistoryMs() ? outlook.getHistoryMs() : null,
                outlook.hasExhaustedInMs() ? outlook.getExhaustedInMs() : null);
    }
}
