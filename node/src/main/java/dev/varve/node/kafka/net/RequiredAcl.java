package dev.varve.node.kafka.net;

import dev.varve.node.security.Access;
import java.util.function.Function;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.ResourceType;

/** What a client must be allowed before a kind of request is served. No request is routed without one. */
@FunctionalInterface
public interface RequiredAcl<R> {
    /** Throws one of Kafka's authorization exceptions, which becomes the whole answer. */
    void check(R request, Access access);

    /** For APIs that reveal only what every client needs. */
    static <R> RequiredAcl<R> nothing() {
        return (request, access) -> {};
    }

    /** The handler refuses, or leaves out, each topic or group by itself. */
    static <R> RequiredAcl<R> checkedByHandler() {
        return (request, access) -> {};
    }

    static <R> RequiredAcl<R> onCluster(AclOperation operation) {
        return (request, access) -> access.require(operation, ResourceType.CLUSTER, Access.CLUSTER);
    }

    static <R> RequiredAcl<R> toWriteTransaction(Function<R, String> transactionalId) {
        return (request, access) ->
                access.require(AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, transactionalId.apply(request));
    }

    static <R> RequiredAcl<R> onGroup(AclOperation operation, Function<R, String> group) {
        return (request, access) -> access.require(operation, ResourceType.GROUP, group.apply(request));
    }
}
