package dev.varve.node.rpc;

import com.google.protobuf.Empty;
import dev.varve.node.rpc.RpcMethod.ReplyCodec;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.admin.ManagementMessage;
import dev.varve.proto.admin.MemberList;
import dev.varve.proto.admin.NodeCall;
import dev.varve.proto.admin.NodeCall.KindCase;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import dev.varve.proto.console.LagReply;
import dev.varve.proto.console.LagRequest;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.proto.mirror.EndCopyReply;
import dev.varve.proto.mirror.EndCopyRequest;
import dev.varve.proto.mirror.GroupOffsetsImport;
import dev.varve.proto.mirror.ImportResult;
import dev.varve.proto.mirror.Promotion;
import dev.varve.proto.mirror.PromotionResult;
import dev.varve.proto.operations.GroupOffsetsReply;
import dev.varve.proto.operations.GroupOffsetsRequest;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.proto.operations.UnsafeRecoveryRequest;
import dev.varve.proto.peer.PeerLeaderReport;
import dev.varve.proto.transactions.AbortProducerReply;
import dev.varve.proto.transactions.AbortProducerRequest;
import dev.varve.proto.transactions.EnrolReply;
import dev.varve.proto.transactions.EnrolRequest;
import dev.varve.proto.transactions.MarkersReply;
import dev.varve.proto.transactions.MarkersRequest;
import dev.varve.proto.transactions.ProducerIdList;
import dev.varve.proto.transactions.TransactionalIds;
import dev.varve.replication.Protos;
import java.util.Optional;

/**
 * Every call that one node makes to another. A node without error replies answers a kind that it does not know with a
 * {@code ControllerReply}, so a new kind may be sent only once all nodes are known to have it.
 */
public final class RpcMethods {
    private static final int TIMEOUT_MS = 5000;

    /** A command for the active controller. A refusal is part of the reply. */
    public static final RpcMethod<ControllerCommand, ControllerReply> CONTROLLER_COMMAND = new RpcMethod<>(
            KindCase.CONTROLLER_COMMAND,
            TIMEOUT_MS,
            (call, command) -> call.setControllerCommand(command.toByteString()),
            call -> Protos.parse(ControllerCommand.parser(), call.getControllerCommand()),
            ReplyCodec.of(ControllerReply.parser()));

    /** The members of the metadata leader's Pekko cluster. */
    public static final RpcMethod<Empty, MemberList> MEMBER_LIST = new RpcMethod<>(
            KindCase.MEMBER_LIST,
            TIMEOUT_MS,
            (call, nothing) -> call.setMemberList(true),
            call -> Empty.getDefaultInstance(),
            ReplyCodec.of(MemberList.parser()));

    /** Asks a leader to transfer these partitions to their preferred replicas. The reply does not wait for that. */
    public static final RpcMethod<NodeCall.Partitions, Empty> TRANSFER_LEADERSHIP = new RpcMethod<>(
            KindCase.HAND_OVER,
            TIMEOUT_MS,
            NodeCall.Builder::setHandOver,
            NodeCall::getHandOver,
            ReplyCodec.of(Empty.parser()));

    /** How far a node's metadata has come. If the caller gives its own progress, the reply has the writes after it. */
    public static final RpcMethod<Optional<ImageProgress>, ImageProgress> IMAGE_PROGRESS = new RpcMethod<>(
            KindCase.IMAGE_PROGRESS,
            TIMEOUT_MS,
            (call, own) -> own.map(call::setWritesAfter).orElse(call).setImageProgress(true),
            call -> call.hasWritesAfter() ? Optional.of(call.getWritesAfter()) : Optional.empty(),
            ReplyCodec.of(ImageProgress.parser()));

    /** A node's part of {@code varve cluster status}, which shows a node that takes longer as slow. */
    public static final RpcMethod<StatusRequest, NodeHealth> HEALTH = new RpcMethod<>(
            KindCase.HEALTH,
            2000,
            NodeCall.Builder::setHealth,
            NodeCall::getHealth,
            ReplyCodec.of(NodeHealth.parser()));

    /** Forces an election or skips holes. The reply is the reason for a refusal, or empty. */
    public static final RpcMethod<UnsafeRecoveryRequest, String> UNSAFE_RECOVERY = new RpcMethod<>(
            KindCase.UNSAFE_RECOVERY,
            TIMEOUT_MS,
            NodeCall.Builder::setUnsafeRecovery,
            NodeCall::getUnsafeRecovery,
            ReplyCodec.TEXT);

    /** Sums over a node's replicas, for the console. */
    public static final RpcMethod<NodeStatsRequest, NodeStats> NODE_STATS = new RpcMethod<>(
            KindCase.NODE_STATS,
            TIMEOUT_MS,
            NodeCall.Builder::setNodeStats,
            NodeCall::getNodeStats,
            ReplyCodec.of(NodeStats.parser()));

    /** The groups that a node coordinates, for the console. */
    public static final RpcMethod<GroupsRequest, GroupListing> LIST_GROUPS = new RpcMethod<>(
            KindCase.LIST_GROUPS,
            TIMEOUT_MS,
            NodeCall.Builder::setListGroups,
            NodeCall::getListGroups,
            ReplyCodec.of(GroupListing.parser()));

    /** What a node knows to be led by other nodes, which the caller cannot reach. */
    public static final RpcMethod<NodeCall.Nodes, PeerLeaderReport> LEADERS_OF = new RpcMethod<>(
            KindCase.LEADERS_OF,
            TIMEOUT_MS,
            NodeCall.Builder::setLeadersOf,
            NodeCall::getLeadersOf,
            ReplyCodec.of(PeerLeaderReport.parser()));

    /** Adds partitions to a transaction, or checks that they are in it. The coordinator may hold the call for 2 s. */
    public static final RpcMethod<EnrolRequest, EnrolReply> ENROL = new RpcMethod<>(
            KindCase.ENROL,
            TIMEOUT_MS,
            NodeCall.Builder::setEnrol,
            NodeCall::getEnrol,
            ReplyCodec.of(EnrolReply.parser()));

    /** Ends a transaction in partitions that a node leads. */
    public static final RpcMethod<MarkersRequest, MarkersReply> WRITE_MARKERS = new RpcMethod<>(
            KindCase.WRITE_MARKERS,
            TIMEOUT_MS,
            NodeCall.Builder::setWriteMarkers,
            NodeCall::getWriteMarkers,
            ReplyCodec.of(MarkersReply.parser()));

    /** Has a coordinator abort a transaction that is known only by its producer id. */
    public static final RpcMethod<AbortProducerRequest, AbortProducerReply> ABORT_PRODUCER = new RpcMethod<>(
            KindCase.ABORT_PRODUCER,
            TIMEOUT_MS,
            NodeCall.Builder::setAbortProducer,
            NodeCall::getAbortProducer,
            ReplyCodec.of(AbortProducerReply.parser()));

    /** The transactional ids that a node's coordinators have for some producer ids. */
    public static final RpcMethod<ProducerIdList, TransactionalIds> NAME_PRODUCERS = new RpcMethod<>(
            KindCase.NAME_PRODUCERS,
            1000,
            NodeCall.Builder::setNameProducers,
            NodeCall::getNameProducers,
            ReplyCodec.of(TransactionalIds.parser()));

    /** How far behind some offsets are, in partitions that a node leads. */
    public static final RpcMethod<LagRequest, LagReply> LAG = new RpcMethod<>(
            KindCase.LAG, TIMEOUT_MS, NodeCall.Builder::setLag, NodeCall::getLag, ReplyCodec.of(LagReply.parser()));

    /** How far the copies that a node leads have come. */
    public static final RpcMethod<Empty, CopyProgress> COPY_PROGRESS = new RpcMethod<>(
            KindCase.COPY_PROGRESS,
            2000,
            (call, nothing) -> call.setCopyProgress(true),
            call -> Empty.getDefaultInstance(),
            ReplyCodec.of(CopyProgress.parser()));

    /** Where a node's replicas of topics that are being promoted stand. */
    public static final RpcMethod<EndCopyRequest, EndCopyReply> END_COPY = new RpcMethod<>(
            KindCase.END_COPY,
            TIMEOUT_MS,
            NodeCall.Builder::setEndCopy,
            NodeCall::getEndCopy,
            ReplyCodec.of(EndCopyReply.parser()));

    /** Gives another cluster's offsets to the groups that a node coordinates. */
    public static final RpcMethod<GroupOffsetsImport, ImportResult> IMPORT_OFFSETS = new RpcMethod<>(
            KindCase.IMPORT_OFFSETS,
            2 * TIMEOUT_MS,
            NodeCall.Builder::setImportOffsets,
            NodeCall::getImportOffsets,
            ReplyCodec.of(ImportResult.parser()));

    /** Has the controller's node check and begin a promotion.  */
    public static final RpcMethod<Promotion, PromotionResult> PROMOTE = new RpcMethod<>(
            KindCase.PROMOTE,
            120_000,
            NodeCall.Builder::setPromote,
            NodeCall::getPromote,
            ReplyCodec.of(PromotionResult.parser()));

    /** The committed offsets of the groups that hold records, from their coordinator. */
    public static final RpcMethod<GroupOffsetsRequest, GroupOffsetsReply> GROUP_OFFSETS = new RpcMethod<>(
            KindCase.GROUP_OFFSETS,
            2000,
            NodeCall.Builder::setGroupOffsets,
            NodeCall::getGroupOffsets,
            ReplyCodec.of(GroupOffsetsReply.parser()));

    /** What a node's replicas hold and have done, for the tools and the console. */
    public static final RpcMethod<ManagementMessage.Question, AdminResponse> REPLICA_QUERY = new RpcMethod<>(
            KindCase.REPLICA_QUERY,
            15_000,
            NodeCall.Builder::setReplicaQuery,
            NodeCall::getReplicaQuery,
            ReplyCodec.of(AdminResponse.parser()));

    private RpcMethods() {}
}
