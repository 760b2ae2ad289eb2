package dev.varve.replication.simulation;

import dev.varve.replication.replica.ReplicaStatus;
import java.util.NavigableMap;
import java.util.TreeMap;

/** When each record of a partition truly arrived, and where its batch ends. */
final class Arrivals {
    private record Appended(long atMs, long endOffset) {}

    private final NavigableMap<Long, Appended> batches = new TreeMap<>();

    void onStatus(ReplicaStatus before, ReplicaStatus now, long nowMs) {
        if (before.leading() && now.leading() && now.endOffset() > before.endOffset()) {
            batches.tailMap(before.endOffset()).clear();
            batches.put(before.endOffset(), new Appended(nowMs, now.endOffset()));
        }
    }

    long timeOf(long offset) {
        return batches.floorEntry(offset).getValue().atMs();
    }

    long batchEndOf(long offset) {
        return batches.floorEntry(offset).getValue().endOffset();
    }
}
