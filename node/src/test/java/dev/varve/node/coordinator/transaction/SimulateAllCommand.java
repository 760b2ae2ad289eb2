package dev.varve.node.coordinator.transaction;

import dev.varve.replication.simulation.SimulateCommand;
import java.util.List;

/** {@code it-tests/simulate}: the simulations of replicas alone, and the one that needs the node's coordinators. */
public final class SimulateAllCommand {
    private SimulateAllCommand() {}

    public static void main(String[] words) {
        SimulateCommand.run(words, List.of(TransactionSimulation.SEEDED));
    }
}
