package dev.varve.node.group;

/** Who sent a request, and in what version. */
public record Caller(String clientId, String host, short version) {
    public Caller {
        clientId = clientId.substring(0, Math.min(clientId.length(), Group.MAX_NAME_CHARS));
    }
}
