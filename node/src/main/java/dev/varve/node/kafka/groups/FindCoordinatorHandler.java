package dev.varve.node.kafka.groups;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.CoordinatorTopicCreator;
import dev.varve.node.kafka.common.TransactionsDisabled;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/**
 * The coordinator of a group or a transactional id is the leader of its partition of an internal topic, which is made on
 * first use.
 */
public record FindCoordinatorHandler(
        ClusterState cluster, CoordinatorTopicCreator offsets, CoordinatorTopicCreator transactions)
        implements ApiHandler<FindCoordinatorRequestData> {
    private static final byte GROUP = 0;
    private static final byte TRANSACTION = 1;
    private static final int FIRST_BATCHED = 4;

    @Override
    public void handle(FindCoordinatorRequestData request, RequestContext context) {
        List<String> keys = context.version() >= FIRST_BATCHED ? request.coordinatorKeys() : List.of(request.key());
        byte type = request.keyType();
        boolean wanted =
                isServed(type) && keys.stream().anyMatch(key -> context.access().mayDescribe(resourceOf(type), key));
        CompletableFuture<?> ready = wanted ? topicOf(type).create() : completedFuture(null);
        context.when(ready, done -> context.reply(answer(request, context)));
    }

    private boolean isServed(byte type) {
        return type == GROUP || (type == TRANSACTION && cluster.image().supports(FeatureLevel.TRANSACTIONS));
    }

    private CoordinatorTopicCreator topicOf(byte type) {
        return type == GROUP ? offsets : transactions;
    }

    private static ResourceType resourceOf(byte type) {
        return type == GROUP ? ResourceType.GROUP : ResourceType.TRANSACTIONAL_ID;
    }

    private FindCoordinatorResponseData answer(FindCoordinatorRequestData request, RequestContext context) {
        if (context.version() >= FIRST_BATCHED) {
            return new FindCoordinatorResponseData()
                    .setCoordinators(request.coordinatorKeys().stream()
                            .map(key -> find(request.keyType(), key, context))
                            .toList());
        }
        Coordinator only = find(request.keyType(), request.key(), context);
        return new FindCoordinatorResponseData()
                .setErrorCode(only.errorCode())
                .setErrorMessage(only.errorMessage())
                .setNodeId(only.nodeId())
                .setHost(only.host())
                .setPort(only.port());
    }

    private Coordinator find(byte type, String key, RequestContext context) {
        Coordinator none = new Coordinator().setKey(key).setNodeId(-1).setPort(-1);
        if (type == TRANSACTION && !isServed(type)) {
            return none.setErrorCode(TransactionsDisabled.errorFor(context).code())
                    .setErrorMessage(TransactionsDisabled.MESSAGE);
        }
        if (!isServed(type)) {
            return none.setErrorCode(Errors.INVALID_REQUEST.code())
                    .setErrorMessage("Varve has coordinators only for consumer groups and transactions.");
        }
        if (!context.access().allowsOrLogs(AclOperation.DESCRIBE, resourceOf(type), key)) {
            return none.setErrorCode(
                    (type == GROUP ? Errors.GROUP_AUTHORIZATION_FAILED : Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
                            .code());
        }
        return topicOf(type)
                .find()
                .flatMap(topic -> cluster.indirectLeaders().leaderOf(CoordinatorTopic.partitionOf(key, topic)))
                .flatMap(announcement -> cluster.broker(
                        announcement.leader().nodeId(), context.connection().listener()))
                .map(broker -> new Coordinator()
                        .setKey(key)
                        .setNodeId(broker.id())
                        .setHost(broker.host())
                        .setPort(broker.port()))
                .orElseGet(() -> none.setErrorCode(Errors.COORDINATOR_NOT_AVAILABLE.code()));
    }
}
