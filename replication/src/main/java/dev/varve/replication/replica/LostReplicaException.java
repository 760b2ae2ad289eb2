package dev.varve.replication.replica;

import java.io.IOException;

/** A replica's directory or stored state is gone, so it cannot keep the promises that it may have made. */
public final class LostReplicaException extends IOException {
    private static final long serialVersionUID = 1L;

    public LostReplicaException(String problem) {
        super(problem);
    }
}
