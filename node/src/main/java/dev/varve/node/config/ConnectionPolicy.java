package dev.varve.node.config;

import dev.varve.node.limit.MemoryLimits;

/**
 * Limits and timeouts for client connections.
 *
 * @param stallMs how long a request may be half sent, or an answer unread, with no progress
 * @param loginBytes the largest request before a login
 * @param maxSessionMs after which a SASL client must log in again, or 0
 */
public record ConnectionPolicy(
        int maxConnections,
        int maxPerAddress,
        int idleMs,
        int stallMs,
        int loginBytes,
        int failedLoginDelayMs,
        long maxSessionMs) {
    static ConnectionPolicy read(NodeProperties file) {
        int fitting = (int) Math.min(MemoryLimits.OF_THIS_PROCESS.maxConnections(), ProcessLimits.fileLimit() * 2 / 5);
        int most = file.integer("max.connections", ValueType.intAtLeast(1), fitting);
        String reauth = "connections.max.reauth.ms";
        return new ConnectionPolicy(
                most,
                file.integer("max.connections.per.ip", ValueType.intAtLeast(1), most),
                file.integer("connections.max.idle.ms", ValueType.intAtLeast(1000), 600_000),
                file.integer("connections.max.stall.ms", ValueType.intAtLeast(1000), 30_000),
                file.integer("sasl.server.max.receive.size", ValueType.between(1024, 1 << 20), 16 << 10),
                file.integer("connection.failed.authentication.delay.ms", ValueType.between(0, 10_000), 100),
                Long.parseLong(ValueType.atLeast(0).normalise(reauth, file.text(reauth, "0"))));
    }
}
