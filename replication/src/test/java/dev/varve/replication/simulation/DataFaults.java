package dev.varve.replication.simulation;

import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.simulator.SimulatedMetadata;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.CleanerCheckpoint;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The faults that destroy stored data. It also keeps them within what the protocol tolerates, which is harm to a
 * minority of each partition's voters, so that any lost record is a bug.
 */
final class DataFaults {
    private final SimulatedCluster cluster;
    private final RandomGenerator random;

    /** Replicas whose directory was destroyed, or whose log has diverged for good. */
    final Set<ReplicaId> lostReplicas = new HashSet<>();

    /** Nodes that may have lost records which they acknowledged, until they are seen to be out of doubt. */
    private final Set<Integer> mayHaveLostTail = new HashSet<>();

    private record PartitionOnDisk(SimulatedDisk disk, int partition) {}

    private final Map<PartitionOnDisk, Long> diskFaultsWhenTrusted = new HashMap<>();

    DataFaults(SimulatedCluster cluster) {
        this.cluster = cluster;
        this.random = cluster.random;
    }

    /**
     * Whether every partition could also bear data loss on this node, and keep a majority of voters that have lost
     * nothing.
     */
    boolean toleratesDataLossOn(SimulatedNode victim) {
        mayHaveLostTail.removeIf(
                node -> partitions().allMatch(partition -> isOutOfDoubt(cluster.nodes.get(node), partition)));
        return partitions()
                .allMatch(partition -> voterSets(partition).stream()
                        .allMatch(voters -> voters.stream()
                                        .filter(voter -> voter.nodeId() == victim.id || isHarmed(voter))
                                        .count()
                                <= (voters.size() - 1) / 2));
    }

    /**
     * Whether this node's replicas may be destroyed. Not while another is in doubt, which would need an operator; doubt
     * may still arise afterwards.
     */
    boolean mayLose(SimulatedNode victim) {
        return toleratesDataLossOn(victim)
                && cluster.nodes.stream()
                        .noneMatch(node -> node.id != victim.id
                                && partitions()
                                        .anyMatch(partition ->
                                                node.status(partition).inDoubt()));
    }

    /** Whether at most one node is harmed, so that any new set of three or more voters is still within the bound. */
    boolean mayReassign() {
        return cluster.nodes.stream()
                        .filter(node -> partitions()
                                        .anyMatch(partition -> Stream.concat(
                                                        voterSets(partition).stream()
                                                                .flatMap(List::stream),
                                                        cluster.controller.planOf(partition).running().stream())
                                                .anyMatch(replica -> replica.nodeId() == node.id && isHarmed(replica)))
                                || node.rotten)
                        .count()
                <= 1;
    }

    private boolean isHarmed(ReplicaId replica) {
        return isDestroyed(replica)
                || mayHaveLostTail.contains(replica.nodeId())
                || cluster.nodes.get(replica.nodeId()).rotten;
    }

    boolean isDestroyed(ReplicaId replica) {
        return lostReplicas.contains(replica)
                || cluster.controller.wipesWhenIssued(replica) != cluster.nodes.get(replica.nodeId()).wipes;
    }

    void onOpenedWithoutDoubt(SimulatedNode node, int partition) {
        diskFaultsWhenTrusted.put(new PartitionOnDisk(node.disk, partition), node.disk.writeFaults());
    }

    /** Whether a fault may have cost a replica some records since it last opened without doubt. A plain kill cannot. */
    boolean explainsDoubt(SimulatedNode node, int partition) {
        return node.rotten
                || node.disk.writeFaults()
                        > diskFaultsWhenTrusted.getOrDefault(new PartitionOnDisk(node.disk, partition), 0L);
    }

    /** The target voters, and every set of voters that some replica has stored. */
    private List<List<ReplicaId>> voterSets(int partition) {
        SimulatedMetadata.Plan plan = cluster.controller.planOf(partition);
        List<List<ReplicaId>> sets = new ArrayList<>(List.of(plan.target().voters()));
        for (ReplicaId replica : plan.running()) {
            sets.add(cluster.nodes
                    .get(replica.nodeId())
                    .stored(replica)
                    .map(stored -> stored.state().epochHistory().last().voters())
                    .orElse(plan.initialVoters()));
        }
        return sets.stream().distinct().toList();
    }

    private boolean isOutOfDoubt(SimulatedNode node, int partition) {
        return cluster.controller.planOf(partition).replicaOn(node.id).isEmpty()
                || (!node.status(partition).equals(ReplicaStatus.OFFLINE)
                        && !node.status(partition).inDoubt());
    }

    private IntStream partitions() {
        return IntStream.range(0, cluster.histories.size());
    }

    void cutPower(SimulatedNode node) {
        if (!cluster.isDurable()) {
            mayHaveLostTail.add(node.id);
        }
        node.cutPower();
    }

    void loseDirectory(SimulatedNode node, int partition) {
        node.kill();
        cluster.controller.planOf(partition).replicaOn(node.id).ifPresent(lostReplicas::add);
        try {
            node.disk.lose(SimulatedCluster.directoryOf(partition));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Flips a bit in a segment, an index or the write-ahead log, or removes a closed segment. */
    void rot(SimulatedNode node, int partition) {
        Path directory = SimulatedCluster.directoryOf(partition);
        try {
            List<String> names = node.disk.exists(directory) ? node.disk.list(directory) : List.of();
            List<String> logs =
                    names.stream().filter(name -> name.endsWith(".log")).toList();
            List<String> choices = random.nextInt(5) == 0
                    ? names.stream().filter(name -> name.endsWith("index")).toList()
                    : logs;
            if (choices.isEmpty()) {
                return;
            }
            // Half of the time the newest, where recovery has to tell damage from a torn tail.
            String name = choices.get(random.nextBoolean() ? choices.size() - 1 : random.nextInt(choices.size()));
            ByteBuffer bytes = node.disk.readAll(directory.resolve(name));
            Path wal = SimulatedDisk.ROOT.resolve(WriteAheadLog.FILE_NAME);
            if (node.disk.sizeOrZero(wal) > 0 && random.nextInt(4) == 0) {
                // Frames are short, so they are at the start of their blocks.
                node.disk.rot(wal, random.nextInt((int) node.disk.size(wal)) & ~0x380, 1 << random.nextInt(8));
            } else if (names.contains(name.substring(0, 20) + ".facts") && logs.size() > 2 && random.nextInt(6) == 0) {
                node.disk.lose(directory.resolve(name));
            } else if (bytes.hasRemaining()) {
                int position = random.nextInt(bytes.limit());
                if (name.endsWith(".log")
                        && names.contains(CleanerCheckpoint.FILE_NAME)
                        && isLowInABaseOffset(bytes, position)) {
                    return; // A batch that moves within a gap of a compacted log leaves no trace.
                }
                node.disk.rot(directory.resolve(name), position, 1 << random.nextInt(8));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        node.rots++;
        node.rotten = true;
        cluster.histories.get(partition).hasRotted = true;
    }

    private static boolean isLowInABaseOffset(ByteBuffer segment, int position) {
        for (int at = 0; at >= 0 && at <= position && at + Batch.HEADER_BYTES <= segment.limit(); ) {
            if (position - at < Long.BYTES) {
                return position - at >= Long.BYTES - 2;
            }
            at += Math.max(Batch.HEADER_BYTES, new Batch(segment, at).sizeInBytes());
        }
        return false;
    }
}
