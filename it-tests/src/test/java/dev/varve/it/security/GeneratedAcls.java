package dev.varve.it.security;

import dev.varve.node.security.Access;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Random ACLs over few names, so that they overlap and contradict each other. */
final class GeneratedAcls {

    static final List<ResourceType> TYPES =
            List.of(ResourceType.TOPIC, ResourceType.GROUP, ResourceType.TRANSACTIONAL_ID, ResourceType.CLUSTER);
    static final List<String> HOSTS = List.of("10.0.0.1", "10.0.0.2");
    static final List<AclOperation> OPERATIONS = Stream.of(AclOperation.values())
            .filter(operation -> operation.code() > AclOperation.ALL.code()
                    && operation.code() <= AclOperation.IDEMPOTENT_WRITE.code())
            .toList();

    private GeneratedAcls() {}

    static AclBinding next(RandomGenerator random, List<String> names) {
        ResourceType type = random.nextInt(4) == 0 ? ResourceType.TOPIC : any(random, TYPES);
        ResourcePattern resource = type == ResourceType.CLUSTER
                ? new ResourcePattern(type, Access.CLUSTER, PatternType.LITERAL)
                : new ResourcePattern(
                        type,
                        random.nextInt(6) == 0 ? "*" : any(random, names),
                        any(random, List.of(PatternType.LITERAL, PatternType.PREFIXED)));
        return new AclBinding(
                resource,
                new AccessControlEntry(
                        any(random, List.of("User:ann", "User:ann", "User:bob", "User:*")),
                        random.nextBoolean() ? "*" : any(random, HOSTS),
                        random.nextInt(3) == 0 ? AclOperation.ALL : any(random, OPERATIONS),
                        random.nextInt(4) == 0 ? AclPermissionType.DENY : AclPermissionType.ALLOW));
    }

    private static <T> T any(RandomGenerator random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
