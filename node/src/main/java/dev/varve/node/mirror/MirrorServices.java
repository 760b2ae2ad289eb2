package dev.varve.node.mirror;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.toMap;

import com.google.protobuf.Empty;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.group.GroupCoordinatorShard;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethod;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.Futures;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.peer.LeaderRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What mirrors need from the rest of the node. Its own methods block. */
public record MirrorServices(
        ServerConfig config,
        MetadataView metadata,
        LeaderRegistry leaders,
        LocalReplicas replicas,
        ControllerClient controller,
        RpcClient nodes,
        CoordinatorClient<GroupCoordinatorShard> groups) {

    private static final long COMMAND_MS = 15_000;

    MetadataImage image() {
        return metadata.image();
    }

    Optional<Integer> leaderOf(PartitionId partition) {
        return leaders.leaderOf(partition)
                .map(announcement -> announcement.leader().nodeId());
    }

    boolean isController() {
        return leaderOf(PartitionId.METADATA).equals(Optional.of(config.nodeId()));
    }

    /** The exception has the controller's reason. */
    void execute(ControllerCommand.Builder command) throws IOException {
        ControllerReply reply = controller.execute(command.build(), COMMAND_MS).join();
        if (reply.getErrorCode() != 0) {
            throw new IOException(reply.getErrorMessage());
        }
    }

    /** The answers of the nodes that give one. */
    <Q, R> CompletableFuture<List<R>> askAll(RpcMethod<Q, R> method, Q request) {
        return Futures.all(image().nodes().keySet().stream()
                        .map(node -> nodes.call(node, method, request)
                                .thenApply(Optional::of)
                                .exceptionally(failure -> Optional.empty()))
                        .toList())
                .thenApply(answers -> answers.stream().flatMap(Optional::stream).toList());
    }

    /** The committed end of each copy, where a leader answers. */
    Map<PartitionId, Long> copiedEnds() {
        return askAll(RpcMethods.COPY_PROGRESS, Empty.getDefaultInstance()).join().stream()
                .flatMap(node -> node.getPartitionsList().stream())
                .collect(toMap(
                        each -> Protos.fromProto(each.getPartition()),
                        CopyProgress.Partition::getEndOffset,
                        Math::max));
    }

    CopiedTopic translate(SourceTopic source) {
        return CopiedTopic.of(
                source, image().defaultsFor(config), image().brokers().size());
    }

    static long nowMs() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }
}
