package dev.varve.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.AccessPolicy;
import dev.varve.node.metadata.AccessImage;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.security.Access;
import dev.varve.node.security.Acls;
import dev.varve.node.security.Authorizer;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.storage.testing.TestSeed;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.metrics.internals.PluginMetricsImpl;
import org.apache.kafka.common.network.ClientInformation;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.RequestContext;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.security.auth.KafkaPrincipal;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.metadata.authorizer.StandardAcl;
import org.apache.kafka.metadata.authorizer.StandardAuthorizer;
import org.apache.kafka.server.authorizer.Action;
import org.apache.kafka.server.authorizer.AuthorizationResult;
import org.junit.jupiter.api.Test;

/** Asks Varve's authorizer and Kafka's, in this process, about every operation under many generated sets of ACLs. */
class AuthorizerDifferentialIT {

    private static final List<String> NAMES = List.of("a", "ab", "abc", "ac", "b", "*a");

    @Test
    void bothDecideAlike() throws Exception {
        RandomGenerator random = new SplittableRandom(TestSeed.get());
        Set<Boolean> outcomes = new HashSet<>();
        for (int round = 0; round < 300; round++) {
            List<AclBinding> acls = Stream.generate(() -> GeneratedAcls.next(random, NAMES))
                    .limit(random.nextInt(30))
                    .distinct()
                    .toList();
            boolean open = random.nextBoolean();
            Authorizer varve = varveWith(acls, open);
            try (Metrics metrics = new Metrics();
                    StandardAuthorizer kafka = new StandardAuthorizer()) {
                kafka.configure(Map.of("allow.everyone.if.no.acl.found", open));
                kafka.withPluginMetrics(new PluginMetricsImpl(metrics, Map.of()));
                acls.forEach(acl -> kafka.addAcl(Uuid.randomUuid(), StandardAcl.fromAclBinding(acl)));
                kafka.completeInitialLoad();
                for (String host : GeneratedAcls.HOSTS) {
                    InetAddress address = NetUtil.createInetAddressFromIpAddressString(host);
                    compare(
                            varve.accessOf("User:ann", address),
                            kafka,
                            contextOf(address),
                            outcomes,
                            () -> "open " + open + ", " + acls);
                }
            }
        }
        assertThat(outcomes).containsOnly(true, false);
    }

    /** Kafka's authorizer skips the wildcard for such a name, so that even a DENY of every group misses it. */
    @Test
    void theWildcardCoversANameThatBeginsWithAnAsterisk() {
        AclBinding denyAll = new AclBinding(
                new ResourcePattern(ResourceType.GROUP, "*", PatternType.LITERAL),
                new AccessControlEntry("User:ann", "*", AclOperation.READ, AclPermissionType.DENY));
        Access ann = varveWith(List.of(denyAll), true).accessOf("User:ann", InetAddress.getLoopbackAddress());

        assertThat(ann.allowsQuietly(AclOperation.READ, ResourceType.GROUP, "*a"))
                .isFalse();
    }

    private static void compare(
            Access varve,
            StandardAuthorizer kafka,
            RequestContext client,
            Set<Boolean> outcomes,
            Supplier<String> given) {
        for (ResourceType type : GeneratedAcls.TYPES) {
            for (String name : type == ResourceType.CLUSTER
                    ? List.of(Access.CLUSTER)
                    : List.of("a", "ab", "abcd", "ac", "b", "c", "*")) {
                for (AclOperation operation : GeneratedAcls.OPERATIONS) {
                    Action action = new Action(
                            operation, new ResourcePattern(type, name, PatternType.LITERAL), 1, false, false);
                    boolean expected = kafka.authorize(client, List.of(action)).get(0) == AuthorizationResult.ALLOWED;
                    outcomes.add(expected);
                    assertThat(varve.allowsQuietly(operation, type, name))
                            .as(() -> action + " from " + varve.host() + ", " + given.get())
                            .isEqualTo(expected);
                }
            }
        }
    }

    private static Authorizer varveWith(List<AclBinding> acls, boolean open) {
        AccessChanged.Builder added = AccessChanged.newBuilder()
                .addAllAddedAcls(acls.stream().map(Acls::toProto).toList());
        AccessImage image = MetadataImage.EMPTY
                .apply(MetadataEvent.newBuilder().setAccessChanged(added).build())
                .access();
        return new Authorizer(new AccessPolicy(true, Set.of(), open), () -> Optional.of(image));
    }

    private static RequestContext contextOf(InetAddress address) {
        return new RequestContext(
                new RequestHeader(ApiKeys.METADATA, (short) 12, "test", 1),
                "connection",
                address,
                new KafkaPrincipal("User", "ann"),
                new ListenerName("CLIENTS"),
                SecurityProtocol.PLAINTEXT,
                ClientInformation.EMPTY,
                false);
    }
}
