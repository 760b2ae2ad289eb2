package dev.varve.node.metadata;

import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ClientQuota;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.pcollections.HashTreePMap;
import org.pcollections.PMap;

/** The client quotas, like Kafka's ClientQuotasImage. Immutable. */
public record QuotaImage(PMap<Entity, ClientQuota> byEntity) {

    public static final QuotaImage EMPTY = new QuotaImage(HashTreePMap.empty());

    private static final ClientQuota.Name DEFAULT = ClientQuota.Name.getDefaultInstance();

    /** A part is null if the entity does not have it. */
    public record Entity(ClientQuota.@Nullable Name user, ClientQuota.@Nullable Name clientId) {
        public static Entity of(ClientQuota quota) {
            return new Entity(
                    quota.hasUser() ? quota.getUser() : null, quota.hasClientId() ? quota.getClientId() : null);
        }
    }

    /** The most specific entity that fits the client and sets this type, in Kafka's order. */
    public Optional<ClientQuota> find(QuotaType type, String user, String clientId) {
        ClientQuota.Name ownUser = ClientQuota.Name.newBuilder().setName(user).build();
        ClientQuota.Name ownId = ClientQuota.Name.newBuilder().setName(clientId).build();
        return Stream.of(
                        new Entity(ownUser, ownId),
                        new Entity(ownUser, DEFAULT),
                        new Entity(ownUser, null),
                        new Entity(DEFAULT, ownId),
                        new Entity(DEFAULT, DEFAULT),
                        new Entity(DEFAULT, null),
                        new Entity(null, ownId),
                        new Entity(null, DEFAULT))
                .flatMap(entity -> Stream.ofNullable(byEntity.get(entity)))
                .filter(quota -> quota.containsValues(type.key()))
                .findFirst();
    }

    public QuotaImage with(ClientQuota quota) {
        Entity entity = Entity.of(quota);
        return new QuotaImage(quota.getValuesCount() == 0 ? byEntity.minus(entity) : byEntity.plus(entity, quota));
    }

    /** Names an entity in a log line. */
    public static String describe(ClientQuota quota) {
        List<String> parts = new ArrayList<>();
        if (quota.hasUser()) {
            parts.add(describe("user", quota.getUser()));
        }
        if (quota.hasClientId()) {
            parts.add(describe("client id", quota.getClientId()));
        }
        return String.join(" with ", parts);
    }

    private static String describe(String part, ClientQuota.Name name) {
        return name.hasName() ? "the " + part + " " + Text.quote(name.getName()) : "the default " + part;
    }
}
