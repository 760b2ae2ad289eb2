package dev.varve.node.kafka;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.management.ReplicaQueryClient;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.security.Access;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.InspectRequest;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.replication.Failures;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Answers the requests of {@link AdminProtocol}. Only those that need the metadata wait for the node to have it. */
record AdminHandler(ClusterState cluster, KafkaApi.Services services) {
    private static final long CONTROLLER_MS = 20_000;
    private static final long RELAY_MS = 2000;
    /** Only certificates and restored records make a request larger. */
    private static final int MAX_OPEN_REQUEST_BYTES = 16 << 10;
    /** A restore's records are on the heap in the parsed request, and again for the replica. */
    private static final int RESTORE_COPIES = 2;

    void handle(ByteBuffer frame, RequestContext context) {
        CompletableFuture<byte[]> encoded = answer(frame.position(RequestContext.MIN_REQUEST_BYTES), context)
                .exceptionally(failure -> error(Failures.describe(failure)))
                .thenApply(AdminResponse::toByteArray);
        context.when(
                encoded,
                answer -> context.finish(List.of(Unpooled.wrappedBuffer(
                        ByteBuffer.allocate(2 * Integer.BYTES)
                                .putInt(Integer.BYTES + answer.length)
                                .putInt(context.correlationId())
                                .array(),
                        answer))));
    }

    private CompletableFuture<AdminResponse> answer(ByteBuffer body, RequestContext context) {
        if (body.remaining() > MAX_OPEN_REQUEST_BYTES) {
            if (!context.access().allowsQuietly(AclOperation.ALTER, ResourceType.CLUSTER, Access.CLUSTER)) {
                return completedFuture(error("a request of this size needs ALTER on the cluster"));
            }
            context.chargeCopies(RESTORE_COPIES);
        }
        AdminRequest request;
        try {
            request = AdminRequest.parseFrom(body);
        } catch (InvalidProtocolBufferException e) {
            throw new InvalidRequestException("an admin request is malformed", e);
        }
        Optional<String> suspension = context.connection().authenticator().suspension();
        if (suspension.isPresent()) {
            return completedFuture(error(suspension.get()));
        }
        try {
            authorize(request, context.access());
        } catch (AuthorizationException e) {
            return completedFuture(error(String.valueOf(e.getMessage())));
        }
        AdminResponse.Builder response = AdminResponse.newBuilder();
        return switch (context.version() == AdminProtocol.VERSION
                ? request.getKindCase()
                : AdminRequest.KindCase.KIND_NOT_SET) {
            case INSPECT -> inspect(request.getInspect(), false, context.access());
            case HISTORY -> inspect(request.getHistory(), true, context.access());
            case STATUS ->
                services.clusterAdmin()
                        .status(request.getStatus())
                        .thenApply(status -> response.setStatus(
                                        asSeenThrough(context.connection().listener(), status))
                                .build());
            case UNSAFE_RECOVERY ->
                services.clusterAdmin()
                        .recoverUnsafely(request.getUnsafeRecovery())
                        .thenApply(done -> response.setDone(true).build());
            case DRAIN -> control(ControllerCommand.newBuilder().setDrain(request.getDrain()), request);
            case REBALANCE -> control(ControllerCommand.newBuilder().setRebalance(true), request);
            case CHANGE_VOTER -> relay(ControllerCommand.newBuilder().setChangeVoter(request.getChangeVoter()));
            case REMOVE_NODE -> relay(ControllerCommand.newBuilder().setRemoveNode(request.getRemoveNode()));
            case CHANGE_REPLICATION_FACTOR ->
                control(
                        ControllerCommand.newBuilder().setChangeReplicationFactor(request.getChangeReplicationFactor()),
                        request);
            case MIRROR ->
                services.mirrors()
                        .handle(request.getMirror())
                        .thenApply(reply -> response.setMirror(reply).build());
            case FAULT ->
                services.injector()
                        .handle(request.getFault())
                        .thenApply(faults -> response.setFault(faults).build());
            case KIND_NOT_SET -> completedFuture(error("the node's release of Varve does not know this request"));
        };
    }

    private static void authorize(AdminRequest request, Access access) {
        if (request.hasHistory()) {
            access.require(
                    AclOperation.DESCRIBE,
                    ResourceType.TOPIC,
                    request.getHistory().getTopic());
        } else if (request.hasInspect()) {
            access.require(
                    AclOperation.DESCRIBE,
                    ResourceType.TOPIC,
                    request.getInspect().getTopic());
            request.getInspect()
                    .getGroupsList()
                    .forEach(group -> access.require(AclOperation.DESCRIBE, ResourceType.GROUP, group));
        } else {
            boolean onlyLooks = request.hasStatus()
                    || request.getFault().hasList()
                    || request.getMirror().hasStatus();
            access.require(
                    onlyLooks ? AclOperation.DESCRIBE : AclOperation.ALTER, ResourceType.CLUSTER, Access.CLUSTER);
        }
    }

    /**
     * Lists each node's address on the client's own listener first, because the client's security settings fit that
     * one.
     */
    private static ClusterStatus asSeenThrough(String listener, ClusterStatus status) {
        ClusterStatus.Builder seen = status.toBuilder();
        for (NodeHealth.Builder node : seen.getNodesBuilderList()) {
            List<Endpoint> sorted = node.getNode().getClientEndpointsList().stream()
                    .sorted(Comparator.comparing(
                            endpoint -> !endpoint.getListener().equals(listener)))
                    .toList();
            node.getNodeBuilder().clearClientEndpoints().addAllClientEndpoints(sorted);
        }
        return seen.build();
    }

    private CompletableFuture<AdminResponse> control(ControllerCommand.Builder command, AdminRequest request) {
        return services.controller()
                .execute(command.setValidateOnly(request.getDryRun()).build(), CONTROLLER_MS)
                .thenApply(reply -> reply.getErrorCode() == Errors.NONE.code()
                        ? AdminResponse.newBuilder().setPlan(reply).build()
                        : error(reply.getErrorMessage()));
    }

    /** For a client that retries, and so must tell a refusal from a timeout. */
    private CompletableFuture<AdminResponse> relay(ControllerCommand.Builder command) {
        return services.controller()
                .execute(command.build(), RELAY_MS)
                .thenApply(reply -> AdminResponse.newBuilder().setPlan(reply).build());
    }

    private CompletableFuture<AdminResponse> inspect(InspectRequest inspect, boolean history, Access access) {
        TopicImage topic = cluster.image().topic(inspect.getTopic()).orElse(null);
        if (topic == null) {
            return completedFuture(error(
                    cluster.metadata().ready().isDone()
                            ? "the topic " + Text.quote(inspect.getTopic()) + " does not exist"
                            : "the node has not caught up with the metadata yet; see 'varve cluster status'"));
        }
        if (inspect.hasPartition() && !topic.hasPartition(inspect.getPartition())) {
            return completedFuture(error("--partition is %d, and %s has the partitions 0 to %d"
                    .formatted(
                            inspect.getPartition(),
                            topic.name(),
                            topic.partitions().size() - 1)));
        }
        List<Integer> partitions = inspect.hasPartition()
                ? List.of(inspect.getPartition())
                : IntStream.range(0, topic.partitions().size()).boxed().toList();
        if (history) {
            return services.replicaQueries()
                    .history(topic, partitions, cluster.image().nodes().keySet(), ReplicaQueryClient.LONG_TIMEOUT_MS)
                    .thenApply(all -> AdminResponse.newBuilder().setHistory(all).build());
        }
        return services.replicaQueries()
                .inspect(
                        topic,
                        partitions,
                        inspect.hasOffset() ? OptionalLong.of(inspect.getOffset()) : OptionalLong.empty(),
                        ReplicaQueryClient.LONG_TIMEOUT_MS)
                .thenCompose(reports -> services.groupOffsets().addTo(reports, topic, inspect.getGroupsList()))
                .thenCompose(reports -> services.transactions().names().addTo(reports, access))
                .thenApply(reports ->
                        AdminResponse.newBuilder().setInspect(reports).build());
    }

    private static AdminResponse error(String message) {
        return AdminResponse.newBuilder().setError(message).build();
    }
}
