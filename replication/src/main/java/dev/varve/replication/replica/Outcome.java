package dev.varve.replication.replica;

import dev.varve.storage.batch.InvalidBatchException;

/** A replica's answer to a {@link Request}. */
public sealed interface Outcome<T> {
    record Done<T>(T value) implements Outcome<T> {}

    record Refused<T>(Refusal reason) implements Outcome<T> {}

    /** The batch does not follow from its producer's last. */
    record Invalid<T>(InvalidBatchException cause) implements Outcome<T> {}
}
