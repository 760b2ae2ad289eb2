package dev.varve.replication.peer;

import dev.varve.replication.PartitionId;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What the peer link needs to keep its bounds. Each consumer hears of the effect whenever its bound is reached.
 *
 * @param diskOf the data directory of this node's replica of a partition, if it has one
 */
public record PeerLimits(
        Function<PartitionId, Optional<UUID>> diskOf,
        Consumer<String> writeQueue,
        Consumer<String> connections,
        Consumer<String> calls) {
    /** For a network with one disk, whose limits nobody watches. */
    public static final PeerLimits UNREPORTED =
            new PeerLimits(partition -> Optional.of(new UUID(0, 0)), effect -> {}, effect -> {}, effect -> {});
}
