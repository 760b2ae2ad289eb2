package dev.varve.node.kafka.transactions;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.TransactionPolicy;
import dev.varve.node.coordinator.ClientInfo;
import dev.varve.node.coordinator.transaction.ProducerEpoch;
import dev.varve.node.coordinator.transaction.TransactionChange;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/**
 * Gives an idempotent producer an id that no other has had. A transactional producer gets the id of its transactional id,
 * with an epoch that fences its predecessors.
 */
public record InitProducerIdHandler(ProducerRequests requests, TransactionPolicy policy)
        implements ApiHandler<InitProducerIdRequestData> {
    private static final int FIRST_WITH_FENCED = 4;

    public static void requireWriter(InitProducerIdRequestData request, Access access) {
        if (request.transactionalId() != null) {
            access.require(AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, request.transactionalId());
        } else if (!access.mayWriteSomewhere()) {
            access.require(AclOperation.IDEMPOTENT_WRITE, ResourceType.CLUSTER, Access.CLUSTER);
        }
    }

    @Override
    public void handle(InitProducerIdRequestData request, RequestContext context) {
        context.replyWhen(init(request, context.caller())
                .thenApply(outcome -> new InitProducerIdResponseData()
                        .setErrorCode(outcome.errorCode(context.version() >= FIRST_WITH_FENCED))
                        .setProducerId(outcome.producer().producerId())
                        .setProducerEpoch(outcome.producer().epoch())));
    }

    private CompletableFuture<ProducerRequests.Outcome> init(InitProducerIdRequestData request, ClientInfo caller) {
        if ((request.producerId() == -1) != (request.producerEpoch() == -1)) {
            return completedFuture(ProducerRequests.Outcome.refused(Errors.INVALID_REQUEST));
        }
        if (request.transactionalId() == null) {
            return requests.ids()
                    .next()
                    .thenApply(id -> id.isPresent()
                            ? new ProducerRequests.Outcome(Errors.NONE, new ProducerEpoch(id.getAsLong(), (short) 0))
                            : ProducerRequests.Outcome.refused(Errors.COORDINATOR_LOAD_IN_PROGRESS));
        }
        int timeoutMs = request.transactionTimeoutMs();
        if (!request.transactionalId().isEmpty() && (timeoutMs <= 0 || timeoutMs > policy.maxTimeoutMs())) {
            return completedFuture(ProducerRequests.Outcome.refused(Errors.INVALID_TRANSACTION_TIMEOUT));
        }
        ProducerEpoch expected = new ProducerEpoch(request.producerId(), request.producerEpoch());
        return requests.send(
                spareId -> new TransactionChange.Init(request.transactionalId(), timeoutMs, expected, caller, spareId));
    }
}
