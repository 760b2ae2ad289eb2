package dev.varve.replication.peer;

import java.io.IOException;

/** Another node received a call, and replied that it failed. The call may have had an effect all the same. */
public final class RemoteCallException extends IOException {
    private static final long serialVersionUID = 1;

    RemoteCallException(int nodeId, String reason) {
        super("node " + nodeId + " could not answer: " + reason);
    }
}
