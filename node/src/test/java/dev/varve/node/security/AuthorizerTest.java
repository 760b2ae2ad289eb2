package dev.varve.node.security;

import static java.util.stream.Collectors.toSet;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.apache.kafka.common.acl.AclOperation.WRITE;
import static org.apache.kafka.common.acl.AclPermissionType.ALLOW;
import static org.apache.kafka.common.acl.AclPermissionType.DENY;
import static org.apache.kafka.common.resource.PatternType.LITERAL;
import static org.apache.kafka.common.resource.PatternType.PREFIXED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.AccessPolicy;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.MetadataEvent;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.From;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Size;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;

class AuthorizerTest {
    private static final InetAddress HERE = InetAddress.getLoopbackAddress();

    private MetadataImage image = MetadataImage.EMPTY;
    private boolean ready = true;

    private Access access(String user, boolean openWithoutAcls) {
        return new Authorizer(
                        new AccessPolicy(true, Set.of("User:root"), openWithoutAcls),
                        () -> Optional.of(image.access()).filter(known -> ready))
                .accessOf("User:" + user, HERE);
    }

    private AclBinding add(
            AclPermissionType permission,
            String user,
            String host,
            AclOperation operation,
            PatternType pattern,
            String topic) {
        AclBinding acl = new AclBinding(
                new ResourcePattern(ResourceType.TOPIC, topic, pattern),
                new AccessControlEntry("User:" + user, host, operation, permission));
        image = image.apply(MetadataEvent.newBuilder()
                .setAccessChanged(AccessChanged.newBuilder().addAddedAcls(Acls.toProto(acl)))
                .build());
        return acl;
    }

    @Test
    void anAllowanceImpliesDescribingAndADenialOnlyItself() {
        add(ALLOW, "ann", "*", WRITE, PREFIXED, "a");
        add(DENY, "*", "*", WRITE, LITERAL, "ab");
        add(ALLOW, "ann", "10.0.0.1", READ, LITERAL, "*");
        Access ann = access("ann", false);
        assertThat(List.of(
                        ann.onTopic(WRITE, "abc"),
                        ann.onTopic(DESCRIBE, "ab"),
                        ann.mayWriteSomewhere(),
                        access("root", false).onTopic(WRITE, "ab")))
                .containsOnly(true);
        assertThat(List.of(
                        ann.onTopic(WRITE, "ab"),
                        ann.onTopic(READ, "abc"),
                        ann.onTopic(WRITE, "b"),
                        ann.onGroup(DESCRIBE, "a"),
                        access("bob", false).mayWriteSomewhere()))
                .containsOnly(false);
    }

    @Test
    void aPrefixLeavesSomethingToWriteToUnlessAllOfItIsDenied() {
        add(ALLOW, "ann", "*", WRITE, PREFIXED, "orders");
        add(DENY, "ann", "*", WRITE, LITERAL, "orders");
        add(DENY, "ann", "*", WRITE, PREFIXED, "orders-");
        assertThat(access("ann", false).mayWriteSomewhere()).isTrue();
        add(DENY, "ann", "*", WRITE, PREFIXED, "order");
        assertThat(access("ann", false).mayWriteSomewhere()).isFalse();
    }

    @Test
    void onlyAResourceWithNoAclAtAllCanBeOpenAndNoneIsBeforeTheMetadataIsKnown() {
        add(ALLOW, "ann", "*", READ, PREFIXED, "a");
        assertThat(access("bob", true).onTopic(WRITE, "b")).isTrue();
        assertThat(access("bob", true).onTopic(WRITE, "ab")).isFalse();
        ready = false;
        assertThat(access("bob", true).onTopic(WRITE, "b")).isFalse();
        assertThat(access("root", true).onTopic(WRITE, "b")).isTrue();
    }

    record ReadRule(AclPermissionType permission, PatternType pattern, String name) {}

    /** Short, from three letters, so that they often match each other and the wildcard. */
    @Provide
    Arbitrary<String> names() {
        return Arbitraries.strings().withChars("*ab").ofMinLength(1).ofMaxLength(5);
    }

    @Provide
    Arbitrary<ReadRule> rules() {
        return Combinators.combine(
                        Arbitraries.of(ALLOW, ALLOW, ALLOW, DENY), Arbitraries.of(LITERAL, PREFIXED), names())
                .as(ReadRule::new);
    }

    @Property(tries = 400)
    void afterASnapshotItAgreesWithKafkasOwnMatchingOfPatterns(
            @ForAll @Size(max = 15) List<@From("rules") ReadRule> rules,
            @ForAll @Size(30) List<@From("names") String> topics) {
        image = MetadataImage.EMPTY;
        List<AclBinding> acls = rules.stream()
                .map(rule -> add(rule.permission(), "ann", "*", READ, rule.pattern(), rule.name()))
                .toList();
        image.snapshot().forEach(event -> image = image.apply(event));

        for (String topic : topics) {
            Set<AclPermissionType> matching = acls.stream()
                    .filter(acl -> new ResourcePatternFilter(ResourceType.TOPIC, topic, PatternType.MATCH)
                            .matches(acl.pattern()))
                    .map(acl -> acl.entry().permissionType())
                    .collect(toSet());
            assertThat(access("ann", false).allowsQuietly(READ, ResourceType.TOPIC, topic))
                    .as("%s in %s", topic, acls)
                    .isEqualTo(matching.equals(Set.of(ALLOW)));
        }
    }
}
