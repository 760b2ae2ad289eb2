package dev.varve.replication.net;

/**
 * An injected fault in the traffic towards one node.
 *
 * @param dropShare the share of replica messages that are lost
 */
public record NetworkFault(boolean cut, long delayMs, double dropShare) {
    public static final NetworkFault NONE = new NetworkFault(false, 0, 0);
}
