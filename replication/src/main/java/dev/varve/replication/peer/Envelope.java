package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.LogPosition;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.CompactionBounds;
import dev.varve.replication.raft.EpochHistory;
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
                    .setClearance(toProto(ack.compactionBounds()))
                    .setInDoubt(ack.condition().inDoubt())
                    .setDirty(ack.condition().dirty())
                    .setFull(ack.condition().full()));
        } else if (message instanceof Message.RetentionVoteRequest report) {
            RetentionVote retentionVote = report.retentionVote();
            proto.getReportBuilder()
                    .setSession(report.session())
                    .setSerial(report.serial())
                    .setDeleteBelow(retentionVote.deleteBelow())
                    .setCause(retentionVote.cause().code())
                    .setLimit(retentionVote.limit())
                    .setConfigVersion(retentionVote.configVersion())
                    .setCompactedOffset(retentionVote.compactedOffset())
                    .setCompactableBelow(retentionVote.compactableBelow());
        } else if (message instanceof Message.RetentionVoteAck noted) {
            proto.getNotedBuilder().setSession(noted.session()).setSerial(noted.serial());
        } else if (message instanceof Message.AppendReject reject) {
            proto.getRejectBuilder()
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
            proto.getAnnounceBuilder().setSession(notice.session());
        } else if (message instanceof Message.InstallSnapshot reset) {
            proto.getResetBuilder()
                    .setLogStart(Protos.toProto(reset.logStart()))
                    .addAllMarkers(
                            reset.markers().all().stream().map(Protos::toProto).toList())
                    .setState(ByteString.copyFrom(reset.state().duplicate()));
        } else if (message instanceof Message.TimeoutNow) {
            proto.setTakeOver(ReplicaMessage.TakeOver.getDefaultInstance());
        } else if (message instanceof Message.RepairRequest repairRequest) {
            proto.getBorrowBuilder().setFrom(toProto(repairRequest.from())).setToOffset(repairRequest.toOffset());
        } else if (message instanceof Message.RepairResponse repairResponse) {
            proto.getLentBuilder()
                    .setFrom(toProto(repairResponse.from()))
                    .setOutcome(ReplicaMessage.Lent.Outcome.valueOf(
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
                .setClearance(toProto(append.compactionBounds()))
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
        return append.marker() == null ? proto : proto.setMarker(Protos.toProto(append.marker()));
    }

    private static LogPosition toProto(OffsetAndEpoch position) {
        return LogPosition.newBuilder()
                .setEpoch(position.epoch())
                .setOffset(position.offset())
                .build();
    }

    /** Throws {@link IllegalArgumentException} for a message that makes no sense. */
    public static Envelope fromProto(int fromNodeId, ReplicaMessage proto, @Nullable Payload batches) {
        if (batches != null && !proto.hasAppend() && !proto.hasLent()) {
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
                        append.hasMarker() ? Protos.fromProto(append.getMarker()) : null,
                        batches,
                        append.hasArrival() ? fromProto(append.getArrival()) : null,
                        fromProto(append.getCommit()),
                        Protos.fromProto(append.getLogStart()),
                        fromProto(append.getClearance()),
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
                        fromProto(ack.getClearance()),
                        new Message.Condition(ack.getInDoubt(), ack.getDirty(), ack.getFull()));
            }
            case REPORT -> {
                ReplicaMessage.Report report = proto.getReport();
                yield new Message.RetentionVoteRequest(
                        term,
                        report.getSession(),
                        report.getSerial(),
                        new RetentionVote(
                                report.getDeleteBelow(),
                                DeletionReason.ofCode(report.getCause()),
                                report.hasLimit() ? report.getLimit() : RetentionPolicy.NO_LIMIT,
                                report.getConfigVersion(),
                                report.getCompactedOffset(),
                                report.getCompactableBelow()));
            }
            case NOTED ->
                new Message.RetentionVoteAck(
                        term, proto.getNoted().getSession(), proto.getNoted().getSerial());
            case REJECT -> {
                ReplicaMessage.Reject reject = proto.getReject();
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
            case ANNOUNCE -> new Message.SessionNotice(term, proto.getAnnounce().getSession());
            case RESET -> {
                ReplicaMessage.Reset reset = proto.getReset();
                EpochHistory markers = new EpochHistory(
                        reset.getMarkersList().stream().map(Protos::fromProto).toList());
                yield new Message.InstallSnapshot(
                        term,
                        Protos.fromProto(reset.getLogStart()),
                        markers,
                        reset.getState().asReadOnlyByteBuffer());
            }
            case BORROW ->
                new Message.RepairRequest(
                        term,
                        fromProto(proto.getBorrow().getFrom()),
                        proto.getBorrow().getToOffset());
            case LENT -> {
                ReplicaMessage.Lent lent = proto.getLent();
                yield new Message.RepairResponse(
                        term,
                        fromProto(lent.getFrom()),
                        Message.RepairResponse.Outcome.valueOf(lent.getOutcome().name()),
                        lent.getEndOffset(),
                        lent.getCompactedOffset(),
                        batches);
            }
            case TAKE_OVER -> new Message.TimeoutNow(term);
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

    private static ReplicaMessage.Clearance toProto(CompactionBounds compactionBounds) {
        return compactionBounds.equals(CompactionBounds.NONE)
                ? ReplicaMessage.Clearance.getDefaultInstance()
                : ReplicaMessage.Clearance.newBuilder()
                        .setHorizon(compactionBounds.horizon())
                        .setCompactBelow(compactionBounds.compactBelow())
                        .setConfigVersion(compactionBounds.configVersion())
                        .build();
    }

    private static CompactionBounds fromProto(ReplicaMessage.Clearance clearance) {
        return new CompactionBounds(clearance.getHorizon(), clearance.getCompactBelow(), clearance.getConfigVersion());
    }
}
