package dev.varve.it.protocol;

import dev.varve.it.security.SecurityIT;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialDeletion;
import org.apache.kafka.common.message.AlterUserScramCredentialsRequestData.ScramCredentialUpsertion;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeUserScramCredentialsRequestData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.CreateAclsRequest;
import org.apache.kafka.common.requests.DeleteAclsRequest;
import org.apache.kafka.common.requests.DescribeAclsRequest;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** Seeded requests about logins, ACLs, users, quotas and features, for a node that has neither SASL nor an authorizer. */
record AccessRequests(RequestScript script) {
    @Nullable
    ApiMessage make(ApiKeys key, int version) {
        String user = script.any("ann", "bob", "carl");
        byte mechanism = script.rarely() ? 9 : script.any((byte) 1, (byte) 2);
        return switch (key) {
            case SASL_HANDSHAKE -> new SaslHandshakeRequestData().setMechanism("PLAIN");
            case UPDATE_FEATURES -> {
                UpdateFeaturesRequestData request = new UpdateFeaturesRequestData();
                request.featureUpdates()
                        .add(new UpdateFeaturesRequestData.FeatureUpdateKey()
                                .setFeature("absent.version")
                                .setMaxVersionLevel(script.any((short) -1, (short) 0, (short) 1))
                                .setUpgradeType(version == 0 ? (byte) 1 : script.any((byte) 0, (byte) 1, (byte) 2)));
                yield request;
            }
            case SASL_AUTHENTICATE -> new SaslAuthenticateRequestData();
            case DESCRIBE_ACLS ->
                new DescribeAclsRequest.Builder(AclBindingFilter.ANY)
                        .build((short) version)
                        .data();
            case DELETE_ACLS ->
                new DeleteAclsRequestData()
                        .setFilters(List.of(DeleteAclsRequest.deleteAclsFilter(AclBindingFilter.ANY)));
            case CREATE_ACLS ->
                new CreateAclsRequestData()
                        .setCreations(List.of(CreateAclsRequest.aclCreation(
                                SecurityIT.allow(user, AclOperation.READ, ResourceType.TOPIC, "a"))));
            case DESCRIBE_USER_SCRAM_CREDENTIALS ->
                new DescribeUserScramCredentialsRequestData()
                        .setUsers(Collections.nCopies(
                                script.rarely() ? 2 : 1,
                                new DescribeUserScramCredentialsRequestData.UserName().setName(user)));
            case ALTER_USER_SCRAM_CREDENTIALS ->
                script.random.nextInt(3) == 0
                        ? new AlterUserScramCredentialsRequestData()
                                .setDeletions(List.of(new ScramCredentialDeletion()
                                        .setName(user)
                                        .setMechanism(mechanism)))
                        : new AlterUserScramCredentialsRequestData()
                                .setUpsertions(List.of(new ScramCredentialUpsertion()
                                        .setName(user)
                                        .setMechanism(mechanism)
                                        .setIterations(script.any(4096, 8192, 8192, 10, 20_000))
                                        .setSalt(new byte[8])
                                        .setSaltedPassword(new byte[32])));
            case ALTER_CLIENT_QUOTAS -> alterQuota();
            case DESCRIBE_CLIENT_QUOTAS ->
                new DescribeClientQuotasRequestData()
                        .setStrict(script.random.nextBoolean())
                        .setComponents(entityTypes().stream()
                                .map(type -> {
                                    byte match = script.any((byte) 0, (byte) 1, (byte) 2, (byte) 2);
                                    return new DescribeClientQuotasRequestData.ComponentData()
                                            .setEntityType(type)
                                            .setMatchType(match)
                                            .setMatch(match == 0 || script.random.nextInt(20) == 0 ? user : null);
                                })
                                .toList());
            default -> null;
        };
    }

    /** The quotas are too high to slow the test. */
    private ApiMessage alterQuota() {
        var entry = new AlterClientQuotasRequestData.EntryData()
                .setEntity(entityTypes().stream()
                        .distinct() // Of a type that is named twice Kafka takes the last, and Varve refuses.
                        .map(type -> new AlterClientQuotasRequestData.EntityData()
                                .setEntityType(type)
                                .setEntityName(script.any("ann", "bob", null)))
                        .toList())
                .setOps(List.of(new AlterClientQuotasRequestData.OpData()
                        .setKey(
                                script.rarely()
                                        ? "absent"
                                        : script.any("producer_byte_rate", "consumer_byte_rate", "request_percentage"))
                        .setValue(script.rarely() ? script.any(0.0, -1.0, 1e9 + 0.5) : 1e9)
                        .setRemove(script.rarely())));
        return new AlterClientQuotasRequestData().setEntries(List.of(entry)).setValidateOnly(script.rarely());
    }

    private List<String> entityTypes() {
        return script.rarely()
                ? script.any(List.of(), List.of("user", "user"), List.of("absent"))
                : script.any(List.of("user"), List.of("client-id"), List.of("user", "client-id"));
    }
}
