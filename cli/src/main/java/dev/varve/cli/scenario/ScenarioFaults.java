package dev.varve.cli.scenario;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.simulator.SimulatedDisk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Injects a scenario's faults, and says what each has hit. */
record ScenarioFaults(ScenarioCluster cluster) {
    /** Roles go by {@code topic}. */
    String inject(Action.Fault fault, int topic) {
        if (fault instanceof Action.Cut cut) {
            return cut(cut, topic);
        } else if (fault instanceof Action.OnNodes on) {
            List<SimulatedNode> nodes = on.nodes().stream()
                    .flatMap(choice -> find(choice, topic).stream())
                    .distinct()
                    .toList();
            nodes.forEach(node -> apply(on.fault(), node));
            return "%s %s.".formatted(verbOf(on.fault()), names(nodes));
        } else if (fault instanceof Action.Corrupt corrupt) {
            return (corrupt.node() == NodeChoice.Role.ALL ? cluster.holders(topic) : find(corrupt.node(), topic))
                    .stream()
                            .map(node -> corrupt(node, topic, corrupt.offset()))
                            .collect(Collectors.joining(" "));
        } else if (fault instanceof Action.Skew skew) {
            List<SimulatedNode> nodes = find(skew.node(), topic);
            nodes.forEach(node -> node.clockSkewMs = skew.ms());
            return "The clock of %s is %s %s."
                    .formatted(
                            names(nodes),
                            HumanFormat.duration(Math.abs(skew.ms())),
                            skew.ms() < 0 ? "behind" : "ahead");
        }
        cluster.network.heal();
        return "All traffic flows again.";
    }

    private String cut(Action.Cut cut, int topic) {
        List<SimulatedNode> nodes = find(cut.node(), topic);
        List<SimulatedNode> others = find(cut.other(), topic);
        if (nodes.size() == 1 && nodes.equals(others)) {
            throw new StepFailedException("both ends are " + names(nodes));
        }
        BiConsumer<Integer, Integer> stop =
                cut.replicationOnly() ? cluster.network::dropReplication : cluster.network::block;
        for (SimulatedNode node : nodes) {
            for (SimulatedNode other : others) {
                stop.accept(node.id, other.id);
                if (!cut.oneWay()) {
                    stop.accept(other.id, node.id);
                }
            }
        }
        List<SimulatedNode> rest =
                others.stream().filter(other -> !nodes.contains(other)).toList();
        String ends = rest.isEmpty()
                ? "between %s and any other node".formatted(names(nodes))
                : cut.oneWay()
                        ? "from %s to %s".formatted(names(nodes), names(rest))
                        : "between %s and %s".formatted(names(nodes), names(rest));
        return cut.replicationOnly()
                ? "Replication " + ends + " is dropped. Heartbeats still pass."
                : "Traffic " + ends + " is cut.";
    }

    private void apply(Action.NodeFault fault, SimulatedNode node) {
        switch (fault) {
            case KILL -> node.kill();
            case STOP -> {
                node.stopCleanly();
                cluster.scheduler.runUntil(() -> !node.isResponsive(), ScenarioCluster.CLIENT_TIMEOUT_MS);
            }
            case START -> node.start();
            case PAUSE -> node.freeze();
            case RESUME -> node.thaw();
            case POWER_CUT, TORN_POWER_CUT -> {
                if (fault == Action.NodeFault.POWER_CUT) {
                    node.disk.dropUnsynced();
                }
                node.cutPower();
                cluster.histories.remove(node.id);
            }
            case WIPE -> {
                node.wipe();
                cluster.histories.remove(node.id);
                node.start();
            }
            case SCRUB -> IntStream.range(0, cluster.partitions.size()).forEach(node::scrub);
        }
    }

    private static String verbOf(Action.NodeFault fault) {
        return switch (fault) {
            case KILL -> "Killed";
            case STOP -> "Shut down";
            case START -> "Started";
            case PAUSE -> "Paused";
            case RESUME -> "Resumed";
            case POWER_CUT, TORN_POWER_CUT -> "Cut the power of";
            case WIPE -> "Emptied and restarted";
            case SCRUB -> "Checking every batch on";
        };
    }

    private String corrupt(SimulatedNode node, int topic, long offset) {
        cluster.absence(node, topic).ifPresent(absence -> {
            throw new StepFailedException("node %d %s".formatted(node.id, absence));
        });
        ReplicaResult<FileSlice> answer = cluster.ask(node, topic, replyTo -> new Request.Read(offset, 1, replyTo));
        if (!(answer instanceof ReplicaResult.Done<FileSlice> done)
                || done.value().sizeInBytes() == 0) {
            throw new StepFailedException(
                    "node %d has no committed, intact record at offset %d".formatted(node.id, offset));
        }
        Path file = done.value().file().path();
        int position = done.value().position() + done.value().sizeInBytes() - 1;
        try {
            node.disk.rot(file, position, 1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return "Flipped a bit in byte %d of %s on node %d."
                .formatted(position, SimulatedDisk.ROOT.relativize(file), node.id);
    }

    private List<SimulatedNode> find(NodeChoice choice, int topic) {
        List<SimulatedNode> nodes = cluster.find(choice, topic);
        if (nodes.isEmpty()) {
            throw new StepFailedException("no running node has that role in %s now; wait first, or name a node"
                    .formatted(cluster.nameOf(topic)));
        }
        return nodes;
    }

    private static String names(List<SimulatedNode> nodes) {
        return HumanFormat.nodes(nodes.stream().map(node -> node.id).toList());
    }
}
