package dev.varve.node.limit;

/**
 * The size of each of a node's memory limits. {@link MemoryAccount} adds them up, so a new limit belongs in both.
 *
 * @param heapBytes the JVM's largest heap, from which most limits follow
 */
public record MemoryLimits(long heapBytes) {
    public static final MemoryLimits OF_THIS_PROCESS =
            new MemoryLimits(Runtime.getRuntime().maxMemory());

    public static final int MAX_FETCH_SESSIONS = 1000;

    /** In all fetch sessions together. */
    public static final int MAX_FETCH_SESSION_PARTITIONS = 200_000;

    /** An estimate of one such partition: its key, the request's entry, and a map entry. */
    static final int FETCH_SESSION_PARTITION_BYTES = 256;

    /** An estimate of an idle replica. */
    static final int REPLICA_BYTES = 16 << 10;

    /** What one connection may keep on the heap without being charged to {@link #requestBytes}. */
    static final int CONNECTION_BYTES = 64 << 10;

    private static final long MIN_CLIENT_BUFFER_BYTES = 256 << 20;

    /** Decoded requests and their responses, while they are being served. */
    public long requestBytes() {
        return heapBytes / 8;
    }

    /** Consumer groups, with their members and offsets. */
    public long groupBytes() {
        return heapBytes / 8;
    }

    /** Transactional ids, with the partitions of their transactions. */
    public long transactionBytes() {
        return heapBytes / 16;
    }

    /** Mirrors' batches that are being fetched or have yet to commit. */
    public long mirrorBytes() {
        return heapBytes / 16;
    }

    /** The state of idempotent producers. */
    public long producerBytes() {
        return heapBytes / 8;
    }

    /** Segments' metadata and file handles. */
    public long segmentBytes() {
        return heapBytes / 8;
    }

    /** The cleaner's offset map, whatever {@code log.cleaner.dedupe.buffer.size} asks for. A node runs one cleaner. */
    public long cleanerMapBytes() {
        return heapBytes / 8;
    }

    /** Past this, the controller places no new partitions on the node. */
    public int maxReplicas() {
        return (int) Math.min(Integer.MAX_VALUE, heapBytes / 2 / REPLICA_BYTES);
    }

    /** The default of {@code max.connections}, unless the file limit is lower. */
    public int maxConnections() {
        return (int) Math.min(Integer.MAX_VALUE, heapBytes / 2 / CONNECTION_BYTES);
    }

    /** Direct memory for half-sent requests and unread responses. Two of the largest always fit. */
    public static long clientBufferBytes(int maxRequestBytes, int maxFetchBytes) {
        return Math.max(MIN_CLIENT_BUFFER_BYTES, 2L * Math.max(maxRequestBytes, maxFetchBytes));
    }
}
