package dev.varve.node.transaction;

import dev.varve.node.coordinator.CoordinatorClient;
import dev.varve.node.coordinator.transaction.TransactionCoordinatorShard;
import dev.varve.node.coordinator.transaction.TransactionRequest;
import dev.varve.node.coordinator.transaction.TransactionState;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.node.util.Futures;
import dev.varve.proto.transactions.AbortProducerReply;
import dev.varve.proto.transactions.AbortProducerRequest;
import dev.varve.proto.transactions.EnrolReply;
import dev.varve.proto.transactions.EnrolRequest;
import dev.varve.proto.transactions.MarkersReply;
import dev.varve.proto.transactions.MarkersRequest;
import dev.varve.proto.transactions.ProducerIdList;
import dev.varve.proto.transactions.TransactionalIds;
import dev.varve.replication.Protos;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Answers the calls of {@code transactions.proto} on this node. */
public record TransactionRpcHandlers(CoordinatorClient<TransactionCoordinatorShard> coordinator, MarkerWriter markers) {
    public void registerWith(RpcServer server) {
        server.register(RpcMethods.ENROL, this::enrol);
        server.register(RpcMethods.WRITE_MARKERS, this::writeMarkers);
        server.register(RpcMethods.ABORT_PRODUCER, this::abortProducer);
        server.register(RpcMethods.NAME_PRODUCERS, this::nameProducers);
    }

    private CompletableFuture<TransactionalIds> nameProducers(ProducerIdList request) {
        return Futures.all(
                        coordinator
                                .askAll(new TransactionRequest.FindProducers(Set.copyOf(request.getIdsList())))
                                .stream()
                                .map(shard -> shard.exceptionally(refusal -> List.of()))
                                .toList())
                .thenApply(shards -> {
                    TransactionalIds.Builder names = TransactionalIds.newBuilder();
                    shards.stream()
                            .flatMap(List::stream)
                            .forEach(each ->
                                    names.putByProducerId(each.producer().producerId(), each.transactionalId()));
                    return names.build();
                });
    }

    private CompletableFuture<EnrolReply> enrol(EnrolRequest request) {
        return coordinator
                .ask(request.getTransactionalId(), TransactionProtos.fromProto(request))
                .thenApply(granted -> EnrolReply.newBuilder()
                        .setCoordinatorEpoch(granted.coordinatorEpoch())
                        .build())
                .exceptionally(TransactionProtos::refusal);
    }

    private CompletableFuture<MarkersReply> writeMarkers(MarkersRequest request) {
        return Futures.all(request.getTargetsList().stream()
                        .map(target -> markers.write(
                                Protos.fromProto(target.getPartition()), TransactionProtos.fromProto(request, target)))
                        .toList())
                .thenApply(results -> MarkersReply.newBuilder()
                        .addAllResults(
                                results.stream().map(TransactionProtos::toProto).toList())
                        .build());
    }

    private CompletableFuture<AbortProducerReply> abortProducer(AbortProducerRequest request) {
        return coordinator
                .askPartition(
                        request.getCoordinatorPartition(),
                        new TransactionRequest.AbortProducer(
                                request.getProducerId(), Protos.fromProto(request.getPartition())))
                .thenApply(state -> state.map(found -> found == TransactionState.PREPARE_COMMIT
                                ? AbortProducerReply.Outcome.COMMITTING
                                : AbortProducerReply.Outcome.ABORTING)
                        .orElse(AbortProducerReply.Outcome.NOT_FOUND))
                .exceptionally(refusal -> AbortProducerReply.Outcome.UNAVAILABLE)
                .thenApply(outcome ->
                        AbortProducerReply.newBuilder().setOutcome(outcome).build());
    }
}
