package dev.varve.node.config;

/** Settings for background work: disk checks, the scrub and leader balancing. A scrub rate of 0 turns the scrub off. */
public record MaintenanceConfig(
        int diskReserveBytes,
        int diskTimeoutMs,
        int scrubBytesPerSecond,
        int scrubIntervalMs,
        boolean balanceLeaders,
        int balanceIntervalSeconds) {
    static MaintenanceConfig read(NodeProperties file) {
        return new MaintenanceConfig(
                file.integer("disk.reserve.bytes", ValueType.intAtLeast(1 << 20), 16 << 20),
                file.integer("disk.timeout.ms", ValueType.intAtLeast(1000), 5000),
                file.integer("log.scrub.bytes.per.second", ValueType.intAtLeast(0), 4 << 20),
                file.integer("log.scrub.interval.ms", ValueType.intAtLeast(100), 600_000),
                file.flag("auto.leader.rebalance.enable", true),
                file.integer("leader.imbalance.check.interval.seconds", ValueType.intAtLeast(1), 300));
    }
}
