package dev.varve.node.config;

import dev.varve.replication.Failures;

/** A node cannot start or go on. The message is one line for its operator. */
public final class StartException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public StartException(String message) {
        super(message);
    }

    public StartException(String action, Throwable cause) {
        super(action + ": " + Failures.describe(cause), cause);
    }
}
