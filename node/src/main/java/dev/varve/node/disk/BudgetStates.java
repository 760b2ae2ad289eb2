package dev.varve.node.disk;

import dev.varve.proto.operations.BudgetState;
import dev.varve.replication.state.DiskBudget;
import java.util.Optional;

/** Puts a directory's budget into a message. */
public final class BudgetStates {
    private BudgetStates() {}

    /** Empty until the directory has been measured. It has no outlook, which takes the replicas' answers. */
    public static Optional<BudgetState> of(DiskBudget budget) {
        return budget.isKnown()
                ? Optional.of(BudgetState.newBuilder()
                        .setBudgetBytes(budget.bytes())
                        .setIsSet(budget.setBytes() != DiskBudget.UNSET)
                        .setUsedBytes(budget.usedBytes())
                        .setHasConsent(budget.hasConsent())
                        .setDefaultBytes(budget.bytesIfSetTo(DiskBudget.UNSET))
                        .build())
                : Optional.empty();
    }
}
