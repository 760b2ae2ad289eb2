package dev.varve.node.kafka.records;

import dev.varve.node.controller.ProducerIds;
import dev.varve.node.kafka.common.TransactionsUnsupported;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.security.Access;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.resource.ResourceType;

/** Gives an idempotent producer an id that no other has had. */
public record InitProducerIdHandler(ProducerIds ids) implements ApiHandler<InitProducerIdRequestData> {
    public static void requireWriter(InitProducerIdRequestData request, Access access) {
        if (!access.mayWriteSomewhere()) {
            access.require(AclOperation.IDEMPOTENT_WRITE, ResourceType.CLUSTER, Access.CLUSTER);
        }
    }

    @Override
    public void handle(InitProducerIdRequestData request, RequestContext context) {
        if (request.transactionalId() != null) {
            context.reply(failed(TransactionsUnsupported.errorFor(context)));
            return;
        }
        context.replyWhen(ids.next()
                .thenApply(id -> id.isPresent()
                        ? new InitProducerIdResponseData().setProducerId(id.getAsLong())
                        : failed(Errors.COORDINATOR_LOAD_IN_PROGRESS)));
    }

    private static InitProducerIdResponseData failed(Errors error) {
        return new InitProducerIdResponseData().setErrorCode(error.code()).setProducerEpoch((short) -1);
    }
}
