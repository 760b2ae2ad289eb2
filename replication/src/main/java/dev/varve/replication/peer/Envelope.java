package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.LogPosition;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.CleanupBounds;
import dev.varve.replication.raft.EpochHistory;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.raft.RetentionVote;
import dev.varve.replication.raft.SourceSegmentAge;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionPolicy;
import org.jspecify.annotations.Nullable;

/** A replica's message with its addresses, and its Protobuf form. Batches travel beside that form. */
public record Envelope(PartitionId partition, ReplicaId from, long toReplicaId, Message message) {
    public ReplicaMessage toProto() {
        ReplicaMessage.Builder proto = ReplicaMessage.newBuilder()
                .setPartition(Protos.toProto(partition))
                .setFromReplicaId(from.id())
                .setToReplicaId(toReplicaId)
                .setTerm(message.term());
        if (message instanceof Message.Append append) {
            proto.setAppend(toProto(append));
        } else if (message instanceof Message.Ack ack) {
            proto.setAck(ReplicaMessage.Ack.newBuilder()
                    .setSession(ack.session())
                    .setWritten(toProto(ack.written()))
                    .setSynced(toProto(ack.synced()))
                    .setCommit(toProto(ack.commit()))
                    .setLogStart(Protos.toProto(ack.logStart()))
                    .setCompactionOffsets(toProto(ack.cleanupBounds()))
                    .setInDoubt(ack.condition().inDoubt())
                    .setDirty(ack.condition().dirty())
                    .setFull(ack.condition().full())
                    .setHasReaders(ack.condition().hasReaders()));
        } else if (message instanceof Message.RetentionVoteRequest report) {
            RetentionVote retentionVote = report.retentionVote();
            proto.getRetentionVoteBuilder()
                    .setSession(report.session())
                    .setSerial(report.serial())
                    .setDeleteBelow(retentionVote.start().offset())
                    .setBaseDelta(
                            retentionVote.start().base() - retentionVote.start().offset())
                    .setCause(retentionVote.start().cause().code())
                    .setLimit(retentionVote.start().limit())
                    .setWantedBelow(retentionVote.wantedBelow())
                    .setPermittedBelow(retentionVote.permittedBelow())
                    .setConfigVersion(retentionVote.configVersion())
                    .setCompactedOffset(retentionVote.compactedOffset())
                    .setCompactableBelow(retentionVote.compactableBelow());
        } else if (message instanceof Message.RetentionVoteAck noted) {
            proto.getRetentionVoteAckBuilder().setSession(noted.session()).setSerial(noted.serial());
        } else if (message instanceof Message.AppendReject reject) {
            proto.getAppendRejectBuilder()
                    .setSession(reject.session())
                    .setPrevious(toProto(reject.previous()))
                    .setHint(toProto(reject.hint()));
        } else if (message instanceof Message.VoteRequest request) {
            proto.getVoteRequestBuilder().setLast(toProto(request.last())).setPreVote(request.preVote());
        } else if (message instanceof Message.VoteReply reply) {
            proto.getVoteReplyBuilder()
                    .setGranted(reply.granted())
                    .setPreVote(reply.preVote())
                    .setLogStart(Protos.toProto(reply.logStart()))
                    .setInDoubt(reply.inDoubt());
        } else if (message instanceof Message.SessionNotice notice) {
            proto.getSessionNoticeBuilder().setSession(notice.session());
        } else if (message instanceof Message.InstallSnapshot reset) {
            proto.getInstallSnapshotBuilder()
                    .setLogStart(Protos.toProto(reset.logStart()))
                    .addAllLeaderChanges(reset.epochHistory().all().stream()
                            .map(Protos::toProto)
                            .toList())
                    .setState(ByteString.copyFrom(reset.state().duplicate()));
        } else if (message instanceof Message.TimeoutNow) {
            proto.setTimeoutNow(ReplicaMessage.TimeoutNow.getDefaultInstance());
        } else if (message instanceof Message.RepairRequest repairRequest) {
            proto.getRepairRequestBuilder()
                    .setFrom(toProto(repairRequest.from()))
                    .setToOffset(repairRequest.toOffset());
        } else if (message instanceof Message.RepairResponse repairResponse) {
            proto.getRepairResponseBuilder()
                    .setFrom(toProto(repairResponse.from()))
                    .setOutcome(ReplicaMessage.RepairResponse.Outcome.valueOf(
                            repairResponse.outcome().name()))
                    .setEndOffset(repairResponse.endOffset())
                    .setCompactedOffset(repairResponse.compactedOffset());
        }
        return proto.build();
    }

    private static ReplicaMessage.Append.Builder toProto(Message.Append append) {
        ReplicaMessage.Append.Builder proto = ReplicaMessage.Append.newBuilder()
                .setPrevious(toProto(append.previous()))
                .setEndOffset(append.endOffset())
                .setCommit(toProto(append.commit()))
                .setLogStart(Protos.toProto(append.logStart()))
                .setCompactionOffsets(toProto(append.cleanupBounds()))
                .setSync(append.sync())
                .setSession(append.session())
                .setLeaderEnd(toProto(append.leaderEnd()));
        SourceSegmentAge sourceAge = append.sourceAge();
        if (sourceAge != null) {
            proto.getArrivalBuilder()
                    .setFirstMs(sourceAge.firstMs())
                    .setLastMs(sourceAge.lastMs())
                    .setFirstAgeMs(sourceAge.firstAgeMs())
                    .setLastAgeMs(sourceAge.lastAgeMs())
                    .setGaps(sourceAge.gaps());
        }
        return append.leaderChange() == null ? proto : proto.setLeaderChange(Protos.toProto(append.leaderChange()));
    }

    private static LogPosition toProto(OffsetAndEpoch position) {
        return LogPosition.newBuilder()
                .setEpoch(position.epoch())
                .setOffset(position.offset())
                .build();
    }

    /** Throws {@link IllegalArgumentException} for a message that makes no sense. */
    public static Envelope fromProto(int fromNodeId, ReplicaMessage proto, @Nullable Payload batches) {
        if (batches != null && !proto.hasAppend() && !proto.hasRepairResponse()) {
            throw new IllegalArgumentException("a message of the kind " + proto.getKindCase() + " carries no batches");
        }
        return new Envelope(
                Protos.fromProto(proto.getPartition()),
                new ReplicaId(fromNodeId, proto.getFromReplicaId()),
                proto.getToReplicaId(),
                messageOf(proto, batches));
    }

    private static Message messageOf(ReplicaMessage proto, @Nullable Payload batches) {
        int term = proto.getTerm();
        return switch (proto.getKindCase()) {
            case APPEND -> {
                ReplicaMessage.Append append = proto.getAppend();
                yield new Message.Append(
                        term,
                        fromProto(append.getPrevious()),
                        append.getEndOffset(),
                        append.hasLeaderChange() ? Protos.fromProto(append.getLeaderChange()) : null,
                        batches,
                        append.hasArrival() ? fromProto(append.getArrival()) : null,
                        fromProto(append.getCommit()),
                        Protos.fromProto(append.getLogStart()),
                        fromProto(append.getCompactionOffsets()),
                        append.getSync(),
                        append.getSession(),
                        fromProto(append.getLeaderEnd()));
            }
            case ACK -> {
                ReplicaMessage.Ack ack = proto.getAck();
                yield new Message.Ack(
                        term,
                        ack.getSession(),
                        fromProto(ack.getWritten()),
                        fromProto(ack.getSynced()),
                        fromProto(ack.getCommit()),
                        Protos.fromProto(ack.getLogStart()),
                        fromProto(ack.getCompactionOffsets()),
                        new Message.Condition(ack.getInDoubt(), ack.getDirty(), ack.getFull(), ack.getHasReaders()));
            }
            case RETENTION_VOTE -> {
                ReplicaMessage.RetentionVote report = proto.getRetentionVote();
                yield new Message.RetentionVoteRequest(
                        term,
                        report.getSession(),
                        report.getSerial(),
                        new RetentionVote(
                                new LogStart(
                                        report.getDeleteBelow(),
                                        report.getDeleteBelow() + report.getBaseDelta(),
                                        DeletionReason.ofCode(report.getCause()),
                                        report.hasLimit() ? report.getLimit() : RetentionPolicy.NO_LIMIT),
                                report.getConfigVersion(),
                                report.getCompactedOffset(),
                                report.getCompactableBelow(),
                                report.getWantedBelow(),
                                report.getPermittedBelow()));
            }
            case RETENTION_VOTE_ACK ->
                new Message.RetentionVoteAck(
                        term,
                        proto.getRetentionVoteAck().getSession(),
                        proto.getRetentionVoteAck().getSerial());
            case APPEND_REJECT -> {
                ReplicaMessage.AppendReject reject = proto.getAppendReject();
                yield new Message.AppendReject(
                        term, reject.getSession(), fromProto(reject.getPrevious()), fromProto(reject.getHint()));
            }
            case VOTE_REQUEST ->
                new Message.VoteRequest(
                        term,
                        fromProto(proto.getVoteRequest().getLast()),
                        proto.getVoteRequest().getPreVote());
            case VOTE_REPLY -> {
                ReplicaMessage.VoteReply reply = proto.getVoteReply();
                yield new Message.VoteReply(
                        term,
                        reply.getGranted(),
                        reply.getPreVote(),
                        Protos.fromProto(reply.getLogStart()),
                        reply.getInDoubt());
            }
            case SESSION_NOTICE ->
                new Message.SessionNotice(term, proto.getSessionNotice().getSession());
            case INSTALL_SNAPSHOT -> {
                ReplicaMessage.InstallSnapshot reset = proto.getInstallSnapshot();
                EpochHistory epochHistory = new EpochHistory(reset.getLeaderChangesList().stream()
                        .map(Protos::fromProto)
                        .toList());
                yield new Message.InstallSnapshot(
                        term,
                        Protos.fromProto(reset.getLogStart()),
                        epochHistory,
                        reset.getState().asReadOnlyByteBuffer());
            }
            case REPAIR_REQUEST ->
                new Message.RepairRequest(
                        term,
                        fromProto(proto.getRepairRequest().getFrom()),
                        proto.getRepairRequest().getToOffset());
            case REPAIR_RESPONSE -> {
                ReplicaMessage.RepairResponse response = proto.getRepairResponse();
                yield new Message.RepairResponse(
                        term,
                        fromProto(response.getFrom()),
                        Message.RepairResponse.Outcome.valueOf(
                                response.getOutcome().name()),
                        response.getEndOffset(),
                        response.getCompactedOffset(),
                        batches);
            }
            case TIMEOUT_NOW -> new Message.TimeoutNow(term);
            case KIND_NOT_SET -> throw new IllegalArgumentException("a replica message is of no known kind");
        };
    }

    private static OffsetAndEpoch fromProto(LogPosition position) {
        return new OffsetAndEpoch(position.getEpoch(), position.getOffset());
    }

    private static SourceSegmentAge fromProto(ReplicaMessage.Arrival arrival) {
        return new SourceSegmentAge(
                arrival.getFirstMs(),
                arrival.getLastMs(),
                arrival.getFirstAgeMs(),
                arrival.getLastAgeMs(),
                arrival.getGaps());
    }

    private static ReplicaMessage.CompactionOffsets toProto(CleanupBounds cleanupBounds) {
        return cleanupBounds.equals(CleanupBounds.NONE)
                ? ReplicaMessage.CompactionOffsets.getDefaultInstance()
                : ReplicaMessage.CompactionOffsets.newBuilder()
                        .setTombstoneSafeOffset(cleanupBounds.tombstoneSafeOffset())
                        .setCompactBelow(cleanupBounds.compactBelow())
                        .setConfigVersion(cleanupBounds.configVersion())
                        .setWantedBelow(cleanupBounds.wantedBelow())
                        .build();
    }

    private static CleanupBounds fromProto(ReplicaMessage.CompactionOffsets cleanupBounds) {
        return new CleanupBounds(
                cleanupBounds.getTombstoneSafeOffset(),
                cleanupBounds.getCompactBelow(),
                cleanupBounds.getConfigVersion(),
                cleanupBounds.getWantedBelow());
    }
}
