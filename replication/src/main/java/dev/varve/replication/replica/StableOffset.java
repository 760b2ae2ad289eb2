package dev.varve.replication.replica;

import dev.varve.storage.transaction.OpenTransaction;
import java.util.Optional;

/**
 * Kafka's last stable offset, and what holds it. {@code read_committed} consumers read only below it.
 *
 * @param holder the oldest transaction whose marker has not committed, if there is one
 * @param heldSinceMs since when this replica has seen that transaction hold the offset, on the wall clock, or -1
 */
public record StableOffset(long offset, Optional<OpenTransaction> holder, long heldSinceMs) {
    /** While a hole that is being repaired may hide where transactions begin and end. */
    public static final StableOffset UNKNOWN = at(-1);

    public boolean isKnown() {
        return offset >= 0;
    }

    /** With no transaction open. */
    public static StableOffset at(long offset) {
        return new StableOffset(offset, Optional.empty(), -1);
    }
}
