package dev.varve.node.transaction;

import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionChange;
import dev.varve.node.coordinator.transaction.TransactionPartition;
import dev.varve.proto.peer.LogPosition;
import dev.varve.proto.transactions.EnrolReply;
import dev.varve.proto.transactions.EnrolRequest;
import dev.varve.proto.transactions.MarkersReply;
import dev.varve.proto.transactions.MarkersRequest;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.requests.ApiError;

/** Converts between the messages of {@code transactions.proto} and the types that coordinators and replicas use. */
final class TransactionProtos {
    private TransactionProtos() {}

    static EnrolRequest.Partition toProto(TransactionPartition partition) {
        return EnrolRequest.Partition.newBuilder()
                .setPartition(Protos.toProto(partition.id()))
                .setTopic(partition.topic())
                .setFirstReplicaId(partition.firstReplicaId())
                .build();
    }

    static TransactionChange fromProto(EnrolRequest request) {
        ProducerEpoch producer = new ProducerEpoch(request.getProducerId(), (short) request.getProducerEpoch());
        List<TransactionPartition> partitions = request.getPartitionsList().stream()
                .map(each -> new TransactionPartition(
                        each.getTopic(), Protos.fromProto(each.getPartition()), each.getFirstReplicaId()))
                .toList();
        return request.getAdd()
                ? new TransactionChange.AddPartitions(
                        request.getTransactionalId(), producer, partitions, Long.MIN_VALUE)
                : new TransactionChange.Verify(request.getTransactionalId(), producer, partitions);
    }

    static EnrolReply refusal(Throwable cause) {
        ApiError error = ApiError.fromThrowable(cause);
        return EnrolReply.newBuilder()
                .setErrorCode(error.error().code())
                .setErrorMessage(error.messageWithFallback())
                .build();
    }

    /** The writes must be those of one transaction. */
    static MarkersRequest toProto(Map<TransactionPartition, MarkerWrite> writes) {
        MarkerWrite any = writes.values().iterator().next();
        MarkersRequest.Builder request = MarkersRequest.newBuilder()
                .setProducerId(any.marker().producerId())
                .setProducerEpoch(any.marker().producerEpoch())
                .setCommit(any.marker().commit())
                .setCoordinatorEpoch(any.marker().coordinatorEpoch())
                .setBumpsEpoch(any.bumpsEpoch());
        writes.forEach((partition, write) -> request.addTargetsBuilder()
                .setPartition(Protos.toProto(partition.id()))
                .setSeenEnd(toProto(write.seenEnd())));
        return request.build();
    }

    static MarkerWrite fromProto(MarkersRequest request, MarkersRequest.Target target) {
        var marker = new TransactionMarker(
                request.getProducerId(),
                (short) request.getProducerEpoch(),
                request.getCommit(),
                request.getCoordinatorEpoch());
        return new MarkerWrite(marker, request.getBumpsEpoch(), fromProto(target.getSeenEnd()));
    }

    static MarkersReply.Result toProto(MarkerResult result) {
        MarkersReply.Result.Builder proto = MarkersReply.Result.newBuilder();
        if (result instanceof MarkerResult.Written) {
            proto.setKind(MarkersReply.Kind.WRITTEN);
        } else if (result instanceof MarkerResult.Fenced) {
            proto.setKind(MarkersReply.Kind.FENCED);
        } else if (result instanceof MarkerResult.Confirm confirm) {
            proto.setKind(MarkersReply.Kind.CONFIRM).setLogEnd(toProto(confirm.logEnd()));
        }
        return proto.build();
    }

    static MarkerResult fromProto(MarkersReply.Result result) {
        return switch (result.getKind()) {
            case WRITTEN -> new MarkerResult.Written();
            case FENCED -> new MarkerResult.Fenced();
            case CONFIRM -> new MarkerResult.Confirm(fromProto(result.getLogEnd()));
            case UNKNOWN, UNRECOGNIZED -> new MarkerResult.Unknown();
        };
    }

    private static LogPosition toProto(OffsetAndEpoch position) {
        return LogPosition.newBuilder()
                .setEpoch(position.epoch())
                .setOffset(position.offset())
                .build();
    }

    private static OffsetAndEpoch fromProto(LogPosition position) {
        return new OffsetAndEpoch(position.getEpoch(), position.getOffset());
    }
}
