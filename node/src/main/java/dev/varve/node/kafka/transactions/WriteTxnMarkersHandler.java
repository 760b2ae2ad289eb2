package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import dev.varve.node.transaction.PartitionAborter;
import dev.varve.node.util.Futures;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarker;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarkerTopic;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerPartitionResult;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerResult;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Serves Admin's {@code abortTransaction}. Coordinators send their markers over the link between nodes, so nobody may
 * commit a transaction with this request.
 */
public record WriteTxnMarkersHandler(ClusterState cluster, PartitionAborter aborter)
        implements ApiHandler<WriteTxnMarkersRequestData> {
    /** Each abort asks every coordinator. Kafka's tools send one at a time. */
    private static final int MAX_PARTITIONS = 20;

    public static void requireOperator(WriteTxnMarkersRequestData request, Access access) {
        if (!access.allowsQuietly(AclOperation.CLUSTER_ACTION, ResourceType.CLUSTER, Access.CLUSTER)) {
            access.require(AclOperation.ALTER, ResourceType.CLUSTER, Access.CLUSTER);
        }
    }

    @Override
    public void handle(WriteTxnMarkersRequestData request, RequestContext context) {
        WriteTxnMarkersResponseData response = new WriteTxnMarkersResponseData();
        List<CompletableFuture<WritableTxnMarkerPartitionResult>> aborts = new ArrayList<>();
        for (WritableTxnMarker marker : request.markers()) {
            WritableTxnMarkerResult markerResult = new WritableTxnMarkerResult().setProducerId(marker.producerId());
            response.markers().add(markerResult);
            for (WritableTxnMarkerTopic topic : marker.topics()) {
                WritableTxnMarkerTopicResult topicResult = new WritableTxnMarkerTopicResult().setName(topic.name());
                markerResult.topics().add(topicResult);
                for (int index : topic.partitionIndexes()) {
                    var result = new WritableTxnMarkerPartitionResult().setPartitionIndex(index);
                    topicResult.partitions().add(result);
                    CompletableFuture<Errors> error = marker.transactionResult() || aborts.size() >= MAX_PARTITIONS
                            ? completedFuture(Errors.INVALID_REQUEST)
                            : abort(marker, topic.name(), index, context.access());
                    aborts.add(error.thenApply(found -> result.setErrorCode(found.code())));
                }
            }
        }
        context.replyWhen(Futures.all(aborts).thenApply(all -> response));
    }

    /** As in Kafka, the ACL on the cluster is enough for every topic. */
    private CompletableFuture<Errors> abort(WritableTxnMarker marker, String topic, int index, Access access) {
        ClusterState.Lookup found = cluster.authorizeAndFindLeader(
                new Access(access.principal(), access.host(), null),
                AclOperation.WRITE,
                topic,
                Uuid.ZERO_UUID,
                index,
                ClusterState.NO_EPOCH);
        return found.replica() == null
                ? completedFuture(found.error())
                : aborter.abort(
                        found.replica(),
                        new TransactionMarker(
                                marker.producerId(), marker.producerEpoch(), false, marker.coordinatorEpoch()));
    }
}
