package dev.varve.node.kafka;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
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
    private static final Pattern SOFTWARE = Pattern.compile("[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?");

    @Override
    public void handle(ApiVersionsRequestData request, RequestContext context) {
        Errors error = check(request, context.version());
        if (error == Errors.NONE) {
            context.connection().setClientSoftware(request.clientSoftwareName());
        }
        ApiVersionsResponseData response = response(error, key -> error == Errors.NONE);
        if (error == Errors.NONE && context.version() >= 3) {
            addFeatures(response);
        }
        context.reply(response);
    }

    /**
     * Clients ignore finalized features that have no epoch, or a lower one than they have seen. The level serves as its
     * own epoch, because it only rises and is the same on every node.
     */
    private void addFeatures(ApiVersionsResponseData response) {
        response.supportedFeatures()
                .add(new ApiVersionsResponseData.SupportedFeatureKey()
                        .setName(FeatureLevel.FEATURE_NAME)
                        .setMinVersion((short) FeatureLevel.OLDEST.number())
                        .setMaxVersion((short) FeatureLevel.NEWEST.number()));
        short level = (short) cluster.image().featureLevel();
        if (level > 0) {
            response.setFinalizedFeaturesEpoch(level)
                    .finalizedFeatures()
                    .add(new ApiVersionsResponseData.FinalizedFeatureKey()
                            .setName(FeatureLevel.FEATURE_NAME)
                            .setMinVersionLevel(level)
                            .setMaxVersionLevel(level));
        }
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
