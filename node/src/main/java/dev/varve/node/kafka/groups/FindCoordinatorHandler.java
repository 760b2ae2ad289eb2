package dev.varve.node.kafka.groups;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.GroupPolicy;
import dev.varve.node.coordinator.group.OffsetsTopic;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.common.TopicCommands;
import dev.varve.node.kafka.common.TransactionsUnsupported;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** A group's coordinator is the leader of its partition of the offsets topic, which is made on first use. */
public final class FindCoordinatorHandler implements ApiHandler<FindCoordinatorRequestData> {
    private static final byte GROUP = 0;
    private static final byte TRANSACTION = 1;
    private static final int FIRST_BATCHED = 4;
    private static final int CREATE_TIMEOUT_MS = 5000;

    private final ClusterState cluster;
    private final TopicCommands topics;
    private final GroupPolicy policy;
    private CompletableFuture<?> creation = completedFuture(null);

    public FindCoordinatorHandler(ClusterState cluster, TopicCommands topics, GroupPolicy policy) {
        this.cluster = cluster;
        this.topics = topics;
        this.policy = policy;
    }

    @Override
    public void handle(FindCoordinatorRequestData request, RequestContext context) {
        List<String> keys = context.version() >= FIRST_BATCHED ? request.coordinatorKeys() : List.of(request.key());
        CompletableFuture<?> ready = request.keyType() == GROUP
                        && keys.stream().anyMatch(key -> context.access().mayDescribe(ResourceType.GROUP, key))
                ? offsetsTopic()
                : completedFuture(null);
        context.when(ready, done -> context.reply(answer(request, context)));
    }

    private synchronized CompletableFuture<?> offsetsTopic() {
        if (creation.isDone() && cluster.image().topic(OffsetsTopic.NAME).isEmpty()) {
            creation = topics.create(
                    OffsetsTopic.creation(policy, cluster.image().brokers().size()), false, CREATE_TIMEOUT_MS);
        }
        return creation;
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
        if (type == TRANSACTION) {
            return none.setErrorCode(TransactionsUnsupported.errorFor(context).code())
                    .setErrorMessage(TransactionsUnsupported.MESSAGE);
        }
        if (type != GROUP) {
            return none.setErrorCode(Errors.INVALID_REQUEST.code())
                    .setErrorMessage("Varve has coordinators only for consumer groups.");
        }
        if (!context.access().onGroup(AclOperation.DESCRIBE, key)) {
            return none.setErrorCode(Errors.GROUP_AUTHORIZATION_FAILED.code());
        }
        return cluster.image()
                .topic(OffsetsTopic.NAME)
                .flatMap(topic -> cluster.indirectLeaders()
                        .leaderOf(topic.partitionId(
                                OffsetsTopic.partitionOf(key, topic.partitions().size()))))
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
