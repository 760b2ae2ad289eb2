package dev.varve.node.api;

import java.util.Arrays;
import org.apache.kafka.common.acl.AclOperation;

/** Kafka's bit sets of what a client may do. With no access control, that is everything. */
final class Permissions {
    private static final int ON_BOTH = bits(
            AclOperation.CREATE,
            AclOperation.ALTER,
            AclOperation.DESCRIBE,
            AclOperation.DESCRIBE_CONFIGS,
            AclOperation.ALTER_CONFIGS);
    static final int ON_TOPIC = ON_BOTH | bits(AclOperation.READ, AclOperation.WRITE, AclOperation.DELETE);
    static final int ON_CLUSTER = ON_BOTH | bits(AclOperation.CLUSTER_ACTION, AclOperation.IDEMPOTENT_WRITE);

    static final int ON_GROUP = bits(
            AclOperation.READ,
            AclOperation.DESCRIBE,
            AclOperation.DELETE,
            AclOperation.DESCRIBE_CONFIGS,
            AclOperation.ALTER_CONFIGS);

    private Permissions() {}

    private static int bits(AclOperation... operations) {
        return Arrays.stream(operations)
                .mapToInt(operation -> 1 << operation.code())
                .sum();
    }
}
