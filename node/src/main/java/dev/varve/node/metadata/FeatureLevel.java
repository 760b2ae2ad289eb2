package dev.varve.node.metadata;

/**
 * What the nodes of a cluster may write, to disk and to each other, like Kafka's {@code metadata.version}. A release
 * writes nothing that belongs to a level until the cluster has finalized that level, so until then an operator can go
 * back to the release before.
 */
public enum FeatureLevel {
    /** The first release. */
    INITIAL(1),

    /** The metadata log names its voters, nodes can be removed, a node can be a dedicated controller, and there are transactions, groups of the consumer protocol, mirrors, restores, disk budgets, {@code retention.groups} and quotas. */
    CLUSTER_CHANGES(2);

    public static final FeatureLevel TRANSACTIONS = CLUSTER_CHANGES;
    public static final FeatureLevel CONSUMER_GROUPS = CLUSTER_CHANGES;
    public static final FeatureLevel LAG_METRICS = CLUSTER_CHANGES;
    public static final FeatureLevel MIRRORS = CLUSTER_CHANGES;
    public static final FeatureLevel DISK_BUDGETS = CLUSTER_CHANGES;
    public static final FeatureLevel QUOTAS = CLUSTER_CHANGES;
    public static final FeatureLevel WRITE_AHEAD_LOG = CLUSTER_CHANGES;
    public static final FeatureLevel QUERIES_OVER_PEER_LINK = CLUSTER_CHANGES;

    /**
     * The name under which ApiVersions lists the level. It is not {@code metadata.version}, whose levels Kafka's tools
     * would take for releases of Kafka.
     */
    public static final String FEATURE_NAME = "varve.version";

    /** The lowest level that this release can run at. */
    public static final FeatureLevel OLDEST = INITIAL;

    /** The highest level that this release understands. */
    public static final FeatureLevel NEWEST = CLUSTER_CHANGES;

    private final int number;

    FeatureLevel(int number) {
        this.number = number;
    }

    /** As it is stored and shown. */
    public int number() {
        return number;
    }
}
