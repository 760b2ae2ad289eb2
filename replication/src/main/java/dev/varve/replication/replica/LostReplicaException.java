package dev.varve.replication.replica;

import java.io.IOException;

/**
 * A replica's directory or stored state is gone, so it may have forgotten votes and acknowledgements, and has to be
 * replaced.
 */
public final class LostReplicaException extends IOException {
    private static final long serialVersionUID = 1L;

    public LostReplicaException(String problem) {
        super(problem);
    }
}
