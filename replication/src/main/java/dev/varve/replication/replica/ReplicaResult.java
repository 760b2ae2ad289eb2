package dev.varve.replication.replica;

import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.storage.batch.InvalidBatchException;

/** A replica's answer to a {@link Request}. */
public sealed interface ReplicaResult<T> {
    record Done<T>(T value) implements ReplicaResult<T> {}

    record Refused<T>(ReplicaError reason) implements ReplicaResult<T> {}

    /** The batch is not part of a transaction that its coordinator knows, or the coordinator could not be asked. */
    record NotEnrolled<T>(Enrolment.Refused refusal) implements ReplicaResult<T> {}

    /** The batch does not follow from its producer's last. */
    record Invalid<T>(InvalidBatchException cause) implements ReplicaResult<T> {}
}
