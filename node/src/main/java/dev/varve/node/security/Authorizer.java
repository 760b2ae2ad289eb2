package dev.varve.node.security;

import dev.varve.node.config.AccessPolicy;
import dev.varve.node.metadata.AccessImage;
import dev.varve.proto.metadata.Acl;
import dev.varve.replication.RateLimitedLogger;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.slf4j.LoggerFactory;

/** Evaluates ACLs by the rules of Kafka's StandardAuthorizer, and gives each client its {@link Access}. Thread-safe. */
public final class Authorizer {
    public static final String ANONYMOUS = "User:ANONYMOUS";

    /**
     * No topic name has this character. Appended to a prefix, it stands for any name with that prefix that no other ACL
     * matches.
     */
    private static final String UNNAMED = "\0";

    private final AccessPolicy policy;
    private final Supplier<Optional<AccessImage>> rules;
    private final RateLimitedLogger denials =
            new RateLimitedLogger(LoggerFactory.getLogger(Authorizer.class), RateLimitedLogger.Policy.EVENTS);

    /** {@code rules} is empty until the node has the metadata. Only super users may do anything until then. */
    public Authorizer(AccessPolicy policy, Supplier<Optional<AccessImage>> rules) {
        this.policy = policy;
        this.rules = rules;
    }

    public Access accessOf(String principal, InetAddress from) {
        boolean unlimited = !policy.enforced() || policy.superUsers().contains(principal);
        return new Access(principal, from.getHostAddress(), unlimited ? null : this);
    }

    boolean allows(Access client, AclOperation operation, ResourceType type, String name) {
        AccessImage image = rules.get().orElse(null);
        if (image == null) {
            return false;
        }
        List<Acl> acls = aclsFor(image, type, name);
        boolean allowed = acls.isEmpty() && policy.openWithoutAcls();
        for (Acl acl : acls) {
            if (appliesTo(acl, client, operation)) {
                if (acl.getPermission() != AclPermissionType.ALLOW.code()) {
                    return false;
                }
                allowed = true;
            }
        }
        return allowed;
    }

    boolean allowsOnSome(Access client, AclOperation operation, ResourceType type) {
        Stream<String> granted = rules.get().stream()
                .flatMap(image -> image
                        .acls()
                        .subMap(AccessImage.keyOf(type.code(), ""), AccessImage.keyOf(type.code() + 1, ""))
                        .values()
                        .stream())
                .flatMap(Set::stream)
                .filter(acl -> appliesTo(acl, client, operation))
                .map(acl ->
                        acl.getPatternType() == PatternType.PREFIXED.code() ? acl.getName() + UNNAMED : acl.getName());
        return Stream.concat(Stream.of(UNNAMED), granted).anyMatch(name -> allows(client, operation, type, name));
    }

    void logDenial(String sentence) {
        denials.warn(sentence);
    }

    private static List<Acl> aclsFor(AccessImage image, ResourceType type, String name) {
        List<Acl> found = new ArrayList<>();
        for (Acl acl : image.aclsAt(AccessImage.keyOf(type.code(), ResourcePattern.WILDCARD_RESOURCE))) {
            if (acl.getPatternType() == PatternType.LITERAL.code()) {
                found.add(acl);
            }
        }
        // Walks the sorted keys downwards to find every prefix of the name. A key that is no prefix shows how short the
        // next prefix must be, so the walk skips to there.
        String whole = AccessImage.keyOf(type.code(), name);
        for (String key = image.acls().floorKey(whole); key != null && key.charAt(0) == whole.charAt(0); ) {
            if (whole.startsWith(key)) {
                for (Acl acl : image.aclsAt(key)) {
                    if (acl.getPatternType() == PatternType.PREFIXED.code() || key.equals(whole)) {
                        found.add(acl);
                    }
                }
                key = image.acls().lowerKey(key);
            } else {
                key = image.acls()
                        .floorKey(whole.substring(0, Arrays.mismatch(key.toCharArray(), whole.toCharArray())));
            }
        }
        return found;
    }

    private static boolean appliesTo(Acl acl, Access client, AclOperation operation) {
        AclOperation named = AclOperation.fromCode((byte) acl.getOperation());
        boolean implied = acl.getPermission() == AclPermissionType.ALLOW.code()
                && switch (named) {
                    case READ, WRITE, DELETE, ALTER -> operation == AclOperation.DESCRIBE;
                    case ALTER_CONFIGS -> operation == AclOperation.DESCRIBE_CONFIGS;
                    default -> false;
                };
        return (named == operation || named == AclOperation.ALL || implied)
                && (acl.getPrincipal().equals(client.principal())
                        || acl.getPrincipal().equals("User:*"))
                && (acl.getHost().equals(client.host()) || acl.getHost().equals("*"));
    }
}
