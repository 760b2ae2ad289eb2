package dev.varve.storage.segment;

/** Says whether a batch at an offset may have a leader epoch, by the log's epoch history. Immutable. */
@FunctionalInterface
public interface EpochLookup {
    EpochLookup UNKNOWN = (offset, epoch) -> true;

    boolean allow(long offset, int epoch);
}
