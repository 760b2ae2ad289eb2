package dev.varve.node.kafka;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.ApiVersion;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;

/** Handles ApiVersions. */
record ApiVersionsHandler(ClusterState cluster, Supplier<List<ApiVersion>> advertised)
        implements ApiHandler<ApiVersionsRequestData> {
    /** Clients use KIP-890's transaction protocol if this feature is finalized at that level. */
    private static final String TRANSACTION_VERSION = "transaction.version";

    private static final int KIP_890 = 2;

    private static final String GROUP_VERSION = "group.version";
    private static final int KIP_848 = 1;

    /** Older clients fail on a supported range that begins at 0. */
    private static final int FIRST_WITH_FEATURES_FROM_ZERO = 4;

    private static final Pattern SOFTWARE = Pattern.compile("[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?");

    @Override
    public void handle(ApiVersionsRequestData request, RequestContext context) {
        Errors error = check(request, context.version());
        if (error == Errors.NONE) {
            context.connection().setClientSoftware(request.clientSoftwareName());
        }
        ApiVersionsResponseData response = response(error, key -> error == Errors.NONE);
        if (error == Errors.NONE && context.version() >= 3) {
            addFeatures(response, context.version());
        }
        context.reply(response);
    }

    /**
     * Clients ignore finalized features that have no epoch, or a lower one than they have seen. The level serves as its
     * own epoch, because it only rises and is the same on every node.
     */
    private void addFeatures(ApiVersionsResponseData response, short version) {
        MetadataImage image = cluster.image();
        support(response, FeatureLevel.FEATURE_NAME, FeatureLevel.OLDEST.number(), FeatureLevel.NEWEST.number());
        if (version >= FIRST_WITH_FEATURES_FROM_ZERO) {
            support(response, TRANSACTION_VERSION, 0, KIP_890);
            support(response, GROUP_VERSION, 0, KIP_848);
        }
        if (image.featureLevel() > 0) {
            response.setFinalizedFeaturesEpoch(image.featureLevel());
            finalizeAt(response, FeatureLevel.FEATURE_NAME, image.featureLevel());
        }
        if (image.supports(FeatureLevel.TRANSACTIONS)) {
            finalizeAt(response, TRANSACTION_VERSION, KIP_890);
        }
        if (image.supports(FeatureLevel.CONSUMER_GROUPS)) {
            finalizeAt(response, GROUP_VERSION, KIP_848);
        }
    }

    private static void support(ApiVersionsResponseData response, String feature, int min, int max) {
        response.supportedFeatures()
                .add(new ApiVersionsResponseData.SupportedFeatureKey()
                        .setName(feature)
                        .setMinVersion((short) min)
                        .setMaxVersion((short) max));
    }

    private static void finalizeAt(ApiVersionsResponseData response, String feature, int level) {
        response.finalizedFeatures()
                .add(new ApiVersionsResponseData.FinalizedFeatureKey()
                        .setName(feature)
                        .setMinVersionLevel((short) level)
                        .setMaxVersionLevel((short) level));
    }

    /** Answers an unsupported version in version 0, which every client can read, with the supported range. */
    void refuseVersion(RequestContext context) {
        context.reply(response(Errors.UNSUPPORTED_VERSION, key -> key.apiKey() == ApiKeys.API_VERSIONS.id), (short) 0);
    }

    private Errors check(ApiVersionsRequestData request, short version) {
        if (version >= 3
                && !(SOFTWARE.matcher(request.clientSoftwareName()).matches()
                        && SOFTWARE.matcher(request.clientSoftwareVersion()).matches())) {
            return Errors.INVALID_REQUEST;
        }
        if ((request.clusterId() == null) != (request.nodeId() == -1)) {
            return Errors.INVALID_REQUEST;
        }
        boolean misrouted = request.clusterId() != null
                && (request.nodeId() != cluster.self().getNodeId()
                        || (cluster.bootstrap().isDone() && !request.clusterId().equals(cluster.clusterId())));
        return misrouted ? Errors.REBOOTSTRAP_REQUIRED : Errors.NONE;
    }

    private ApiVersionsResponseData response(Errors error, Predicate<ApiVersion> listed) {
        ApiVersionsResponseData response = new ApiVersionsResponseData().setErrorCode(error.code());
        advertised.get().stream().filter(listed).forEach(response.apiKeys()::add);
        return response;
    }
}
