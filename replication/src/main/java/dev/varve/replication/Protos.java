package dev.varve.replication;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.LeaderChange;
import dev.varve.proto.common.LogBeginning;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.common.ReplicaRef;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.directory.Ids;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import java.io.UncheckedIOException;
import java.util.UUID;

/** Converts the identities that several Protobuf formats share. */
public final class Protos {
    private Protos() {}

    /** A new id. Its printed form never starts with a dash, which would read as a flag on a command line. */
    public static UUID randomId() {
        UUID id = UUID.randomUUID();
        return Ids.format(id).startsWith("-") ? randomId() : id;
    }

    public static Id toProto(UUID id) {
        return Id.newBuilder()
                .setHigh(id.getMostSignificantBits())
                .setLow(id.getLeastSignificantBits())
                .build();
    }

    public static UUID fromProto(Id id) {
        return new UUID(id.getHigh(), id.getLow());
    }

    public static PartitionRef toProto(PartitionId partition) {
        return PartitionRef.newBuilder()
                .setTopicId(toProto(partition.topicId()))
                .setIndex(partition.index())
                .build();
    }

    public static PartitionId fromProto(PartitionRef partition) {
        return new PartitionId(fromProto(partition.getTopicId()), partition.getIndex());
    }

    public static ReplicaRef toProto(ReplicaId replica) {
        return ReplicaRef.newBuilder()
                .setNodeId(replica.nodeId())
                .setId(replica.id())
                .build();
    }

    public static ReplicaId fromProto(ReplicaRef replica) {
        return new ReplicaId(replica.getNodeId(), replica.getId());
    }

    public static LeaderChange toProto(LeaderChangeEntry leaderChange) {
        return LeaderChange.newBuilder()
                .setEpoch(leaderChange.epoch())
                .setStartOffset(leaderChange.startOffset())
                .setTargetVersion(leaderChange.targetVersion())
                .addAllVoters(
                        leaderChange.voters().stream().map(Protos::toProto).toList())
                .build();
    }

    public static LeaderChangeEntry fromProto(LeaderChange leaderChange) {
        return new LeaderChangeEntry(
                leaderChange.getEpoch(),
                leaderChange.getStartOffset(),
                leaderChange.getVotersList().stream().map(Protos::fromProto).toList(),
                leaderChange.getTargetVersion());
    }

    public static ReplicaId metadataReplicaOf(NodeInfo node) {
        return new ReplicaId(node.getNodeId(), node.getMetadataReplicaId());
    }

    public static LogBeginning toProto(LogStart start) {
        LogBeginning.Builder proto = LogBeginning.newBuilder()
                .setOffset(start.offset())
                .setBase(start.base())
                .setCause(start.cause().code());
        // Every append and acknowledgement carries this, and -1 would take eleven bytes.
        return (start.limit() == RetentionPolicy.NO_LIMIT ? proto : proto.setLimit(start.limit())).build();
    }

    public static LogStart fromProto(LogBeginning start) {
        return new LogStart(
                start.getOffset(),
                start.getBase(),
                DeletionReason.ofCode(start.getCause()),
                start.hasLimit() ? start.getLimit() : RetentionPolicy.NO_LIMIT);
    }

    /** Parses a message from another node, and throws an unchecked exception if it is malformed. */
    public static <T> T parse(Parser<T> parser, ByteString bytes) {
        try {
            return parser.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
            throw new UncheckedIOException(e);
        }
    }
}
