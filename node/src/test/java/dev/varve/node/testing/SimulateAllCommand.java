package dev.varve.node.testing;

import dev.varve.node.coordinator.group.GroupSimulation;
import dev.varve.node.coordinator.transaction.TransactionSimulation;
import dev.varve.replication.simulation.SimulateCommand;
import java.util.List;

/** {@code it-tests/simulate}: the simulations of replicas alone, and those that need the node's coordinators. */
public final class SimulateAllCommand {
    private SimulateAllCommand() {}

    public static void main(String[] words) {
        SimulateCommand.run(words, List.of(TransactionSimulation.SEEDED, GroupSimulation.SEEDED));
    }
}
