package dev.varve.replication.replica;

/**
 * Everything that can happen to a replica. Inputs are plain values: they are the messages of the replica's actor, and
 * the simulator passes the same ones. The driver's {@code submit} is their only way in.
 */
public sealed interface ReplicaInput permits Request, PeerMessage, ReplicaEvent, IoCompletion {
    /** Frees the buffers that the input holds. Called once, when the input and all its effects are done. */
    default void release() {}

    /** Called once, in place of {@link #release}, if the input will never be handled. */
    default void discard() {
        release();
    }
}
