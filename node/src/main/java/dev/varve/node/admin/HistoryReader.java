package dev.varve.node.admin;

import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.history.NodeHistory;
import dev.varve.replication.Failures;
import dev.varve.replication.state.DataDirectory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Reads this node's part of a topic's history, from all its data directories. It blocks. */
public record HistoryReader(int nodeId, Collection<DataDirectory> directories) {
    private static final int MAX_EVENTS = 50_000;

    public NodeHistory read(UUID topicId, Set<Integer> partitions) {
        NodeHistory.Builder history = NodeHistory.newBuilder().setNodeId(nodeId);
        List<HistoryEvent> events = new ArrayList<>();
        for (DataDirectory directory : directories) {
            try {
                events.addAll(directory.history().read(topicId, partitions, MAX_EVENTS));
            } catch (IOException e) {
                return history.setProblem("cannot read its history: " + Failures.describe(e))
                        .build();
            }
            history.setNowMs(directory.history().nowMs());
        }
        // Within one directory the order is right even if the clock was set back.
        if (directories.size() > 1) {
            events.sort(Comparator.comparingLong(HistoryEvent::getAtMs));
        }
        return history.addAllEvents(events.subList(Math.max(0, events.size() - MAX_EVENTS), events.size()))
                .setCutShort(events.size() >= MAX_EVENTS)
                .build();
    }
}
