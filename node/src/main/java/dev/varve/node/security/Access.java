package dev.varve.node.security;

import dev.varve.node.util.Text;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.ClusterAuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/**
 * One client's permissions, checked against the current ACLs at each call. Thread-safe.
 *
 * @param authorizer null if the client may do everything
 */
public record Access(
        String principal, String host, @Nullable Authorizer authorizer) {
    /** The name of the cluster resource in ACLs. */
    public static final String CLUSTER = "kafka-cluster";

    private static final int OPERATIONS_OMITTED = Integer.MIN_VALUE;

    /** Checks without logging a denial, for filtering a list. */
    public boolean allowsQuietly(AclOperation operation, ResourceType type, String name) {
        return authorizer == null || authorizer.allows(this, operation, type, name);
    }

    /** Checks and logs a denial, for a resource that the client has named. */
    public boolean allowsOrLogs(AclOperation operation, ResourceType type, String name) {
        if (authorizer == null || authorizer.allows(this, operation, type, name)) {
            return true;
        }
        authorizer.logDenial(denial(operation, type, name));
        return false;
    }

    public boolean onTopic(AclOperation operation, String topic) {
        return allowsOrLogs(operation, ResourceType.TOPIC, topic);
    }

    public boolean onGroup(AclOperation operation, String group) {
        return allowsOrLogs(operation, ResourceType.GROUP, group);
    }

    public boolean mayDescribe(ResourceType type, String name) {
        return allowsQuietly(AclOperation.DESCRIBE, type, name);
    }

    public boolean mayListGroup(String group) {
        return mayDescribe(ResourceType.CLUSTER, CLUSTER) || mayDescribe(ResourceType.GROUP, group);
    }

    public boolean mayCreate(String topic) {
        return allowsQuietly(AclOperation.CREATE, ResourceType.CLUSTER, CLUSTER) || onTopic(AclOperation.CREATE, topic);
    }

    /**
     * For a request such as DeleteTopics, in which an ACL on the cluster allows every topic, whatever the topics' ACLs
     * deny.
     */
    public Access unlimitedIfOnCluster(AclOperation operation) {
        return allowsQuietly(operation, ResourceType.CLUSTER, CLUSTER) ? new Access(principal, host, null) : this;
    }

    public boolean mayWriteSomewhere() {
        return authorizer == null
                || allowsQuietly(AclOperation.IDEMPOTENT_WRITE, ResourceType.CLUSTER, CLUSTER)
                || authorizer.allowsOnSome(this, AclOperation.WRITE, ResourceType.TOPIC);
    }

    /** Throws Kafka's authorization exception for that type of resource, unless the operation is allowed. */
    public void require(AclOperation operation, ResourceType type, String name) {
        if (!allowsOrLogs(operation, type, name)) {
            String denial = denial(operation, type, name);
            throw switch (type) {
                case TOPIC -> new TopicAuthorizationException(denial);
                case GROUP -> new GroupAuthorizationException(denial);
                case TRANSACTIONAL_ID -> new TransactionalIdAuthorizationException(denial);
                default -> new ClusterAuthorizationException(denial);
            };
        }
    }

    /**
     * The {@code authorized_operations} bit set of KIP-430. As in Kafka, it is withheld from a client that may not
     * describe the resource.
     */
    public int operationsOn(ResourceType type, String name) {
        if (!mayDescribe(type, name)) {
            return type == ResourceType.CLUSTER ? 0 : OPERATIONS_OMITTED;
        }
        Stream<AclOperation> special = switch (type) {
            case TOPIC ->
                Stream.of(
                        AclOperation.CREATE,
                        AclOperation.ALTER,
                        AclOperation.READ,
                        AclOperation.WRITE,
                        AclOperation.DELETE);
            case GROUP -> Stream.of(AclOperation.READ, AclOperation.DELETE);
            default ->
                Stream.of(
                        AclOperation.CREATE,
                        AclOperation.ALTER,
                        AclOperation.CLUSTER_ACTION,
                        AclOperation.IDEMPOTENT_WRITE);
        };
        return Stream.concat(
                        special,
                        Stream.of(AclOperation.DESCRIBE, AclOperation.DESCRIBE_CONFIGS, AclOperation.ALTER_CONFIGS))
                .filter(operation -> allowsQuietly(operation, type, name))
                .mapToInt(operation -> 1 << operation.code())
                .sum();
    }

    private String denial(AclOperation operation, ResourceType type, String name) {
        return "%s from %s has no ACL for %s on the %s"
                .formatted(
                        Text.oneLine(principal),
                        host,
                        operation,
                        type == ResourceType.CLUSTER
                                ? "cluster"
                                : type.name().toLowerCase(Locale.ROOT).replace('_', ' ') + " " + Text.quote(name));
    }
}
