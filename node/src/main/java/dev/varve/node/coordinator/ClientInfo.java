package dev.varve.node.coordinator;

import dev.varve.node.security.Authorizer;

/**
 * Who sent a request, and in what version.
 *
 * @param host as Kafka prints it, after a slash
 */
public record ClientInfo(String principal, String clientId, String host, short version) {
    /** For the names that a coordinator stores. */
    public static final int MAX_NAME_CHARS = 1000;

    public ClientInfo {
        clientId = clientId.substring(0, Math.min(clientId.length(), MAX_NAME_CHARS));
    }

    /** Clients that have not logged in are told apart by their addresses. */
    String user() {
        return principal.equals(Authorizer.ANONYMOUS) ? "the host " + host.substring(1) : principal;
    }
}
