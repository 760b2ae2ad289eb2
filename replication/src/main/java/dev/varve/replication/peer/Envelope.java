package dev.varve.replication.peer;

import com.google.protobuf.ByteString;
import dev.varve.proto.peer.LogPosition;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.core.Clearance;
import dev.varve.replication.core.Markers;
import dev.varve.replication.core.Message;
import dev.varve.replication.core.Opinion;
import dev.varve.replication.core.Origin;
import dev.varve.replication.core.Payload;
import dev.varve.replication.core.Position;
import dev.varve.replication.core.ReplicaId;
import dev.varve.storage.retention.Cause;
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
                    .setClearance(toProto(ack.clearance()))
                    .setInDoubt(ack.condition().inDoubt())
                    .setDirty(ack.condition().dirty())
                    .setFull(ack.condition().full()));
        } else if (message instanceof Message.Report report) {
            Opinion opinion = report.opinion();
            proto.getReportBuilder()
                    .setSession(report.session())
                    .setSerial(report.serial())
                    .setDeleteBelow(opinion.deleteBelow())
                    .setCause(opinion.cause().code())
                    .setLimit(opinion.limit())
                    .setConfigVersion(opinion.configVersion())
                    .setCompactedOffset(opinion.compactedOffset())
                    .setCompactableBelow(opinion.compactableBelow());
        } else if (message instanceof Message.Noted noted) {
            proto.getNotedBuilder().setSession(noted.session()).setSerial(noted.serial());
        } else if (message instanceof Message.Reject reject) {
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
        } else if (message instanceof Message.Announce announce) {
            proto.getAnnounceBuilder().setSession(announce.session());
        } else if (message instanceof Message.Reset reset) {
            proto.getResetBuilder()
                    .setLogStart(Protos.toProto(reset.logStart()))
                    .addAllMarkers(
                            reset.markers().all().stream().map(Protos::toProto).toList())
                    .setState(ByteString.copyFrom(reset.state().duplicate()));
        } else if (message instanceof Message.TakeOver) {
            proto.setTakeOver(ReplicaMessage.TakeOver.getDefaultInstance());
        } else if (message instanceof Message.Borrow borrow) {
            proto.getBorrowBuilder().setFrom(toProto(borrow.from())).setToOffset(borrow.toOffset());
        } else if (message instanceof Message.Lent lent) {
            proto.getLentBuilder()
                    .setFrom(toProto(lent.from()))
                    .setOutcome(
                            ReplicaMessage.Lent.Outcome.valueOf(lent.outcome().name()))
                    .setEndOffset(lent.endOffset())
                    .setCompactedOffset(lent.compactedOffset());
        }
        return proto.build();
    }

    private static ReplicaMessage.Append.Builder toProto(Message.Append append) {
        ReplicaMessage.Append.Builder proto = ReplicaMessage.Append.newBuilder()
                .setPrevious(toProto(append.previous()))
                .setEndOffset(append.endOffset())
                .setCommit(toProto(append.commit()))
                .setLogStart(Protos.toProto(append.logStart()))
                .setClearance(toProto(append.clearance()))
                .setSync(append.sync())
                .setSession(append.session())
                .setLeaderEnd(toProto(append.leaderEnd()));
        Origin origin = append.origin();
        if (origin != null) {
            proto.getArrivalBuilder()
                    .setFirstMs(origin.firstMs())
                    .setLastMs(origin.lastMs())
                    .setFirstAgeMs(origin.firstAgeMs())
                    .setLastAgeMs(origin.lastAgeMs())
                    .setGaps(origin.gaps());
        }
        return append.marker() == null ? proto : proto.setMarker(Protos.toProto(append.marker()));
    }

    private static LogPosition toProto(Position position) {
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
                yield new Message.Report(
                        term,
                        report.getSession(),
                        report.getSerial(),
                        new Opinion(
                                report.getDeleteBelow(),
                                Cause.ofCode(report.getCause()),
                                report.hasLimit() ? report.getLimit() : RetentionPolicy.NO_LIMIT,
                                report.getConfigVersion(),
                                report.getCompactedOffset(),
                                report.getCompactableBelow()));
            }
            case NOTED ->
                new Message.Noted(
                        term, proto.getNoted().getSession(), proto.getNoted().getSerial());
            case REJECT -> {
                ReplicaMessage.Reject reject = proto.getReject();
                yield new Message.Reject(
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
            case ANNOUNCE -> new Message.Announce(term, proto.getAnnounce().getSession());
            case RESET -> {
                ReplicaMessage.Reset reset = proto.getReset();
                Markers markers = new Markers(
                        reset.getMarkersList().stream().map(Protos::fromProto).toList());
                yield new Message.Reset(
                        term,
                        Protos.fromProto(reset.getLogStart()),
                        markers,
                        reset.getState().asReadOnlyByteBuffer());
            }
            case BORROW ->
                new Message.Borrow(
                        term,
                        fromProto(proto.getBorrow().getFrom()),
                        proto.getBorrow().getToOffset());
            case LENT -> {
                ReplicaMessage.Lent lent = proto.getLent();
                yield new Message.Lent(
                        term,
                        fromProto(lent.getFrom()),
                        Message.Lent.Outcome.valueOf(lent.getOutcome().name()),
                        lent.getEndOffset(),
                        lent.getCompactedOffset(),
                        batches);
            }
            case TAKE_OVER -> new Message.TakeOver(term);
            case KIND_NOT_SET -> throw new IllegalArgumentException("a replica message is of no known kind");
        };
    }

    private static Position fromProto(LogPosition position) {
        return new Position(position.getEpoch(), position.getOffset());
    }

    private static Origin fromProto(ReplicaMessage.Arrival arrival) {
        return new Origin(
                arrival.getFirstMs(),
                arrival.getLastMs(),
                arrival.getFirstAgeMs(),
                arrival.getLastAgeMs(),
                arrival.getGaps());
    }

    private static ReplicaMessage.Clearance toProto(Clearance clearance) {
        return clearance.equals(Clearance.NONE)
                ? ReplicaMessage.Clearance.getDefaultInstance()
                : ReplicaMessage.Clearance.newBuilder()
                        .setHorizon(clearance.horizon())
                        .setCompactBelow(clearance.compactBelow())
                        .setConfigVersion(clearance.configVersion())
                        .build();
    }

    private static Clearance fromProto(ReplicaMessage.Clearance clearance) {
        return new Clearance(clearance.getHorizon(), clearance.getCompactBelow(), clearance.getConfigVersion());
    }
}
