package dev.varve.replication.raft;

/** A replica has learned that its log can never agree with the partition's again. It must not be used any more. */
public final class ReplicaDivergedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ReplicaDivergedException(String reason) {
        super(reason, null, false, false);
    }
}
