package dev.varve.node.kafka.acl;

import dev.varve.node.controller.ControllerClient;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.DuplicateEntries;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.util.Futures;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ClientQuota;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.AlterClientQuotasRequestData;
import org.apache.kafka.common.message.AlterClientQuotasResponseData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData;
import org.apache.kafka.common.message.DescribeClientQuotasRequestData.ComponentData;
import org.apache.kafka.common.message.DescribeClientQuotasResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.requests.DescribeClientQuotasRequest;
import org.jspecify.annotations.Nullable;

/** AlterClientQuotas and DescribeClientQuotas. */
public record QuotasHandler(ClusterState cluster, ControllerClient controller) {

    private static final int TIMEOUT_MS = 20_000;

    public void alter(AlterClientQuotasRequestData request, RequestContext context) {
        Set<QuotaImage.Entity> seen = new HashSet<>();
        List<CompletableFuture<AlterClientQuotasResponseData.EntryData>> results = request.entries().stream()
                .map(entry -> alter(entry, request.validateOnly(), seen).thenApply(reply -> answerTo(entry, reply)))
                .toList();
        context.replyWhen(Futures.all(results).thenApply(all -> new AlterClientQuotasResponseData().setEntries(all)));
    }

    private CompletableFuture<ControllerReply> alter(
            AlterClientQuotasRequestData.EntryData entry, boolean validateOnly, Set<QuotaImage.Entity> seen) {
        ControllerCommand.Builder command = ControllerCommand.newBuilder().setValidateOnly(validateOnly);
        ControllerCommand.AlterQuota.Builder change = command.getAlterQuotaBuilder();
        try {
            // A controller of the first release would only say that it does not know the command.
            cluster.image().require(FeatureLevel.QUOTAS, "a quota");
            change.setSet(entityOf(entry.entity()));
            if (!seen.add(QuotaImage.Entity.of(change.getSet()))
                    || !DuplicateEntries.among(entry.ops().stream().map(AlterClientQuotasRequestData.OpData::key))
                            .isEmpty()) {
                throw new InvalidRequestException("The request changes one quota twice.");
            }
        } catch (ApiException e) {
            return TopicCommands.refuse(Errors.forException(e), String.valueOf(e.getMessage()));
        }
        for (AlterClientQuotasRequestData.OpData op : entry.ops()) {
            if (op.remove()) {
                change.addRemoved(op.key());
            } else {
                change.getSetBuilder().putValues(op.key(), op.value());
            }
        }
        return controller.execute(command.build(), TIMEOUT_MS);
    }

    private static ClientQuota entityOf(List<AlterClientQuotasRequestData.EntityData> parts) {
        ClientQuota.Builder entity = ClientQuota.newBuilder();
        for (AlterClientQuotasRequestData.EntityData part : parts) {
            ClientQuota.Name.Builder name = switch (part.entityType()) {
                case ClientQuotaEntity.USER -> entity.getUserBuilder();
                case ClientQuotaEntity.CLIENT_ID -> entity.getClientIdBuilder();
                default ->
                    throw new InvalidRequestException("Varve has quotas for a user and a client-id, and not for "
                            + Text.quote(part.entityType()) + ".");
            };
            if ("".equals(part.entityName())) {
                throw new InvalidRequestException("The name of a " + part.entityType() + " may not be empty.");
            }
            Optional.ofNullable(part.entityName()).ifPresent(name::setName);
        }
        if (parts.isEmpty() || parts.size() > partsOf(entity.build()).size()) {
            throw new InvalidRequestException("A quota is for a user, a client-id, or one of each.");
        }
        return entity.build();
    }

    private static AlterClientQuotasResponseData.EntryData answerTo(
            AlterClientQuotasRequestData.EntryData entry, ControllerReply reply) {
        return new AlterClientQuotasResponseData.EntryData()
                .setErrorCode((short) reply.getErrorCode())
                .setErrorMessage(TopicCommands.messageOf(reply))
                .setEntity(entry.entity().stream()
                        .map(part -> new AlterClientQuotasResponseData.EntityData()
                                .setEntityType(part.entityType())
                                .setEntityName(part.entityName()))
                        .toList());
    }

    public void describe(DescribeClientQuotasRequestData request, RequestContext context) {
        DescribeClientQuotasResponseData response = new DescribeClientQuotasResponseData();
        try {
            requireValid(request.components());
        } catch (ApiException e) {
            context.reply(response.setErrorCode(Errors.forException(e).code())
                    .setErrorMessage(e.getMessage())
                    .setEntries(null));
            return;
        }
        List<ClientQuota> found = cluster.image().quotas().byEntity().values().stream()
                .filter(quota -> matches(request, partsOf(quota)))
                .toList();
        context.chargeEntries(found.size());
        context.reply(
                response.setEntries(found.stream().map(QuotasHandler::entryOf).toList()));
    }

    /** A filter on addresses is valid and finds nothing, because Kafka's tools use it to list everything. */
    private static void requireValid(List<ComponentData> filter) {
        Set<String> types = new HashSet<>();
        for (ComponentData component : filter) {
            boolean exact = component.matchType() == DescribeClientQuotasRequest.MATCH_TYPE_EXACT;
            if (component.entityType().isEmpty() || !types.add(component.entityType())) {
                throw new InvalidRequestException(
                        "A filter must name each type of entity once at most, and no empty one.");
            }
            if (!ClientQuotaEntity.isValidEntityType(component.entityType())) {
                throw new UnsupportedVersionException(
                        "There is no type of entity " + Text.quote(component.entityType()) + ".");
            }
            if (exact == (component.match() == null)
                    || component.matchType() < 0
                    || component.matchType() > DescribeClientQuotasRequest.MATCH_TYPE_SPECIFIED) {
                throw new InvalidRequestException("A filter matches an exact name, the default, or any name.");
            }
        }
        if (types.contains(ClientQuotaEntity.IP) && types.size() > 1) {
            throw new InvalidRequestException("A filter on addresses cannot be combined with another.");
        }
    }

    private static boolean matches(DescribeClientQuotasRequestData filter, Map<String, ClientQuota.Name> parts) {
        return (!filter.strict() || parts.size() == filter.components().size())
                && filter.components().stream().allMatch(component -> {
                    ClientQuota.Name name = parts.get(component.entityType());
                    return name != null
                            && (component.matchType() == DescribeClientQuotasRequest.MATCH_TYPE_SPECIFIED
                                    || Objects.equals(component.match(), textOf(name)));
                });
    }

    private static DescribeClientQuotasResponseData.EntryData entryOf(ClientQuota quota) {
        var entry = new DescribeClientQuotasResponseData.EntryData();
        partsOf(quota)
                .forEach((type, name) -> entry.entity()
                        .add(new DescribeClientQuotasResponseData.EntityData()
                                .setEntityType(type)
                                .setEntityName(textOf(name))));
        new TreeMap<>(quota.getValuesMap())
                .forEach((key, value) -> entry.values()
                        .add(new DescribeClientQuotasResponseData.ValueData()
                                .setKey(key)
                                .setValue(value)));
        return entry;
    }

    private static Map<String, ClientQuota.Name> partsOf(ClientQuota quota) {
        Map<String, ClientQuota.Name> parts = new TreeMap<>();
        if (quota.hasUser()) {
            parts.put(ClientQuotaEntity.USER, quota.getUser());
        }
        if (quota.hasClientId()) {
            parts.put(ClientQuotaEntity.CLIENT_ID, quota.getClientId());
        }
        return parts;
    }

    private static @Nullable String textOf(ClientQuota.Name name) {
        return name.hasName() ? name.getName() : null;
    }
}
