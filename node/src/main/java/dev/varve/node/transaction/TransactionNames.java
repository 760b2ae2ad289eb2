package dev.varve.node.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.metadata.MetadataView;
import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.security.Access;
import dev.varve.node.util.Futures;
import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.proto.transactions.ProducerIdList;
import dev.varve.proto.transactions.TransactionalIds;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.resource.ResourceType;

/** Adds to replicas' reports the transactional ids of the producers in them, which only the coordinators know. Thread-safe. */
public record TransactionNames(MetadataView metadata, RpcClient rpc) {
    /** Never fails. An id is left out if its coordinator does not answer, or the client may not describe it. */
    public CompletableFuture<InspectResponse> addTo(InspectResponse reports, Access access) {
        ProducerIdList producers = ProducerIdList.newBuilder()
                .addAllIds(reports.getReplicasList().stream()
                        .flatMap(report -> Stream.concat(
                                report.hasStableHolder() ? Stream.of(report.getStableHolder()) : Stream.empty(),
                                report.getOpenAtHoles().getTransactionsList().stream()))
                        .map(ReplicaReport.Transaction::getProducerId)
                        .distinct()
                        .toList())
                .build();
        if (producers.getIdsCount() == 0) {
            return completedFuture(reports);
        }
        return Futures.all(metadata.image().nodes().keySet().stream()
                        .map(node -> rpc.call(node, RpcMethods.NAME_PRODUCERS, producers)
                                .exceptionally(failure -> TransactionalIds.getDefaultInstance()))
                        .toList())
                .thenApply(answers -> {
                    InspectResponse.Builder named = reports.toBuilder();
                    answers.stream()
                            .flatMap(answer -> answer.getByProducerIdMap().entrySet().stream())
                            .filter(name -> access.mayDescribe(ResourceType.TRANSACTIONAL_ID, name.getValue()))
                            .forEach(name -> named.putTransactionalIds(name.getKey(), name.getValue()));
                    return named.build();
                });
    }
}
