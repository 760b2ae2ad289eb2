package dev.varve.node.limit;

import static dev.varve.node.limit.MemoryAccount.Area.DIRECT;
import static dev.varve.node.limit.MemoryAccount.Area.HEAP;
import static java.util.stream.Collectors.joining;

import dev.varve.node.util.HumanFormat;
import dev.varve.replication.net.WriteQueueBudget;
import dev.varve.replication.peer.PeerLimits;
import java.util.List;

/**
 * Adds up a node's memory limits, to show what the node would hold if all were reached at once. Each limit is enforced
 * on its own, by the code that holds the memory, and may be passed by the one request or batch that reaches it.
 *
 * <p>The direct limits fit together into what {@code bin/varve} gives the JVM. The heap limits do not: each stops one
 * kind of overload, and several at once can still exhaust the heap.
 */
public record MemoryAccount(List<Entry> entries) {
    public enum Area {
        HEAP,
        DIRECT
    }

    public record Entry(Area area, String name, long bytes) {}

    /**
     * What the limits depend on, apart from the heap.
     *
     * @param dataLoops the event loops; a link to a peer has one data connection for each
     */
    public record NodeShape(
            int maxRequestBytes,
            int maxFetchBytes,
            int maxConnections,
            int dataDirectories,
            int peers,
            int dataLoops) {}

    public static MemoryAccount of(MemoryLimits limits, NodeShape node) {
        long writeQueues = node.dataDirectories() * WriteQueueBudget.BYTES_PER_DISK;
        return new MemoryAccount(List.of(
                new Entry(HEAP, "requests", limits.requestBytes()),
                new Entry(HEAP, "groups", limits.groupBytes()),
                new Entry(HEAP, "transactions", limits.transactionBytes()),
                new Entry(HEAP, "producers", limits.producerBytes()),
                new Entry(HEAP, "segments", limits.segmentBytes()),
                new Entry(HEAP, "cleaner", limits.cleanerMapBytes()),
                new Entry(HEAP, "mirrors", limits.mirrorBytes()),
                new Entry(HEAP, "replicas", (long) limits.maxReplicas() * MemoryLimits.REPLICA_BYTES),
                new Entry(HEAP, "connections", (long) node.maxConnections() * MemoryLimits.CONNECTION_BYTES),
                new Entry(
                        HEAP,
                        "fetch sessions",
                        (long) MemoryLimits.MAX_FETCH_SESSION_PARTITIONS * MemoryLimits.FETCH_SESSION_PARTITION_BYTES),
                new Entry(
                        DIRECT,
                        "client buffers",
                        MemoryLimits.clientBufferBytes(node.maxRequestBytes(), node.maxFetchBytes())),
                new Entry(DIRECT, "leaders' write queues", writeQueues),
                new Entry(DIRECT, "followers' write queues", writeQueues),
                new Entry(DIRECT, "peer buffers", PeerLimits.bufferBytes(node.peers(), node.dataLoops()))));
    }

    public long total(Area area) {
        return entries.stream()
                .filter(entry -> entry.area() == area)
                .mapToLong(Entry::bytes)
                .sum();
    }

    /** For the log: the area's sum, what the JVM has, and each limit. */
    public String describe(Area area, long availableBytes) {
        return "its limits on %s add up to %s, and the JVM has %s: %s"
                .formatted(
                        area == HEAP ? "the heap" : "direct memory",
                        HumanFormat.size(total(area)),
                        HumanFormat.size(availableBytes),
                        entries.stream()
                                .filter(entry -> entry.area() == area)
                                .map(entry -> entry.name() + " " + HumanFormat.size(entry.bytes()))
                                .collect(joining(", ")));
    }
}
