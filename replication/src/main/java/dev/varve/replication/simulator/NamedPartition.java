package dev.varve.replication.simulator;

import dev.varve.replication.PartitionId;
import dev.varve.storage.simulator.SimulatedDisk;
import java.nio.file.Path;

/** A simulated partition, with the name of its topic. */
public record NamedPartition(String topic, PartitionId id) {
    /** Where its replica is, on any node's disk. */
    public Path directory() {
        return SimulatedDisk.ROOT.resolve(topic + "-" + id.index());
    }
}
