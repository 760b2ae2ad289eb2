package dev.varve.storage.segment;

/** Which leader epoch each offset of a log was written in. Immutable. */
@FunctionalInterface
public interface EpochLookup {
    EpochLookup UNKNOWN = (offset, epoch) -> true;

    boolean allow(long offset, int epoch);
}
