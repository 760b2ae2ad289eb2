package dev.varve.node.controller;

import static java.util.stream.Collectors.joining;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metadata.QuotaType;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ClientQuota;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;

/** Checks a change to one entity's quotas, and turns it into an event. It is idempotent. */
final class QuotaChanges {

    static final int MAX_ENTITIES = 10_000;
    private static final int MAX_NAME_CHARS = 1000;

    private QuotaChanges() {}

    static ControllerResult decide(ControllerCommand.AlterQuota change, MetadataImage image) {
        image.require(FeatureLevel.QUOTAS, "a quota");
        ClientQuota set = change.getSet();
        if (Math.max(
                        set.getUser().getName().length(),
                        set.getClientId().getName().length())
                > MAX_NAME_CHARS) {
            throw new InvalidRequestException(
                    "A user or client id with a quota has at most " + MAX_NAME_CHARS + " characters.");
        }
        set.getValuesMap().forEach((key, value) -> requireUsable(typeOf(key), value));
        change.getRemovedList().forEach(QuotaChanges::typeOf);

        ClientQuota before = image.quotas()
                .byEntity()
                .getOrDefault(
                        QuotaImage.Entity.of(set), set.toBuilder().clearValues().build());
        ClientQuota.Builder after = before.toBuilder().putAllValues(set.getValuesMap());
        change.getRemovedList().forEach(after::removeValues);
        if (after.build().equals(before)) {
            return ControllerResult.NOTHING_TO_DO;
        }
        if (before.getValuesCount() == 0 && image.quotas().byEntity().size() >= MAX_ENTITIES) {
            throw new PolicyViolationException(
                    "A cluster holds quotas for at most " + MAX_ENTITIES + " users and client ids.");
        }
        return ControllerResult.write(MetadataEvent.newBuilder().setQuotaChanged(after));
    }

    private static QuotaType typeOf(String key) {
        return QuotaType.withKey(key)
                .orElseThrow(() -> new InvalidRequestException("Varve has no quota %s. It has %s."
                        .formatted(
                                Text.quote(key),
                                Stream.of(QuotaType.values())
                                        .map(QuotaType::key)
                                        .collect(joining(", ")))));
    }

    private static void requireUsable(QuotaType type, double value) {
        if (!(value > 0 && value <= (double) Long.MAX_VALUE)) {
            throw new InvalidRequestException("%s must be a number above 0, and not %s.".formatted(type.key(), value));
        }
        if (type != QuotaType.REQUEST && value != Math.rint(value)) {
            throw new InvalidRequestException(
                    "%s must be a whole number of bytes, and not %s.".formatted(type.key(), value));
        }
    }
}
