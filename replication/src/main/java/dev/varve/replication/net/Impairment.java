package dev.varve.replication.net;

/**
 * An injected fault in the traffic towards one node.
 *
 * @param dropShare the share of replica messages that are lost
 */
public record Impairment(boolean cut, long delayMs, double dropShare) {
    public static final Impairment NONE = new Impairment(false, 0, 0);
}
