package dev.varve.node.kafka.cluster;

import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.UpdateFeaturesRequestData;
import org.apache.kafka.common.message.UpdateFeaturesRequestData.FeatureUpdateKey;
import org.apache.kafka.common.message.UpdateFeaturesResponseData;
import org.apache.kafka.common.protocol.Errors;

/**
 * Handles UpdateFeatures, for {@code varve cluster upgrade} and kafka-features.sh. As in Kafka 4, a request succeeds or
 * fails as a whole.
 */
public record UpdateFeaturesHandler(ClusterAdmin admin, ControllerClient controller)
        implements ApiHandler<UpdateFeaturesRequestData> {
    private static final byte UPGRADE = 1;
    private static final byte UNSAFE_DOWNGRADE = 3;
    private static final long MIN_WAIT_MS = 1000;
    private static final long MAX_WAIT_MS = 20_000;

    @Override
    public void handle(UpdateFeaturesRequestData request, RequestContext context) {
        short version = context.version();
        Optional<String> refusal = request.featureUpdates().stream()
                .flatMap(update -> refusalOf(update).stream())
                .findFirst();
        FeatureUpdateKey update = request.featureUpdates().find(FeatureLevel.FEATURE_NAME);
        if (refusal.isPresent()) {
            context.reply(new UpdateFeaturesResponseData()
                    .setErrorCode(Errors.INVALID_UPDATE_VERSION.code())
                    .setErrorMessage(refusal.get()));
        } else if (update == null) {
            context.reply(response(request, version, ControllerReply.getDefaultInstance()));
        } else {
            context.replyWhen(finalizeLevel(update.maxVersionLevel(), request)
                    .thenApply(reply -> response(request, version, reply)));
        }
    }

    private static Optional<String> refusalOf(FeatureUpdateKey update) {
        if (update.upgradeType() < UPGRADE || update.upgradeType() > UNSAFE_DOWNGRADE) {
            return Optional.of("The upgrade type %d is not known.".formatted(update.upgradeType()));
        }
        if (!update.feature().equals(FeatureLevel.FEATURE_NAME)) {
            return Optional.of(
                    "Varve has no feature %s, only %s. Run 'varve cluster upgrade', or 'kafka-features.sh upgrade --feature %s=%d'."
                            .formatted(
                                    Text.quote(update.feature()),
                                    FeatureLevel.FEATURE_NAME,
                                    FeatureLevel.FEATURE_NAME,
                                    FeatureLevel.NEWEST.number()));
        }
        return Optional.empty();
    }

    /** Asks the running nodes for their releases first, because their registrations may be behind. */
    private CompletableFuture<ControllerReply> finalizeLevel(int level, UpdateFeaturesRequestData request) {
        return admin.status(StatusRequest.getDefaultInstance()).thenCompose(status -> {
            ControllerCommand.Builder command = ControllerCommand.newBuilder().setValidateOnly(request.validateOnly());
            command.getFinalizeFeatureLevelBuilder()
                    .setLevel(level)
                    .addAllRunning(status.getNodesList().stream()
                            .filter(NodeHealth::getReachable)
                            .map(NodeHealth::getNode)
                            .toList());
            return controller.execute(
                    command.build(), Math.max(MIN_WAIT_MS, Math.min(request.timeoutMs(), MAX_WAIT_MS)));
        });
    }

    private static UpdateFeaturesResponseData response(
            UpdateFeaturesRequestData request, short version, ControllerReply reply) {
        UpdateFeaturesResponseData response = new UpdateFeaturesResponseData().setErrorMessage(null);
        if (reply.getErrorCode() != Errors.NONE.code()) {
            return response.setErrorCode((short) reply.getErrorCode()).setErrorMessage(reply.getErrorMessage());
        }
        if (version < 2) {
            request.featureUpdates()
                    .forEach(update -> response.results()
                            .add(new UpdateFeaturesResponseData.UpdatableFeatureResult()
                                    .setFeature(update.feature())
                                    .setErrorMessage(null)));
        }
        return response;
    }
}
