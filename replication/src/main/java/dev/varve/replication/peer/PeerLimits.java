package dev.varve.replication.peer;

import dev.varve.replication.PartitionId;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The peer link's limits. Each consumer is given a description of the effect whenever its limit is reached.
 *
 * @param diskOf the data directory of this node's replica of a partition, if it has one
 */
public record PeerLimits(
        Function<PartitionId, Optional<UUID>> diskOf,
        Consumer<String> writeQueue,
        Consumer<String> connections,
        Consumer<String> calls) {
    /** For a network with one disk, whose limits are not reported. */
    public static final PeerLimits UNREPORTED =
            new PeerLimits(partition -> Optional.of(new UUID(0, 0)), effect -> {}, effect -> {}, effect -> {});

    /** Above this many unsent bytes, a data connection drops batches, and the RPC connection refuses calls. */
    static final int MAX_UNSENT_BYTES = 32 << 20;

    /** Connections to the peer port that have not sent their hello. */
    static final int MAX_UNIDENTIFIED = 256;

    static final int MAX_HELLO_BYTES = 64 << 10;

    /** The direct memory of unsent batches, unsent calls and unfinished hellos, with this many data connections to each peer. */
    public static long bufferBytes(int peers, int dataConnections) {
        return (long) peers * (dataConnections + 1) * MAX_UNSENT_BYTES + (long) MAX_UNIDENTIFIED * MAX_HELLO_BYTES;
    }
}
