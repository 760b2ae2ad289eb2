package dev.varve.node.kafka.records;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ApiHandler;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.limit.Limit;
import dev.varve.node.transaction.Enrolments;
import dev.varve.replication.net.WriteQueueBudget;
import org.apache.kafka.common.message.ProduceRequestData;

/**
 * Handles Produce requests. A batch is validated in the request's buffer, and its replica gets that same memory.
 * {@link ProduceOperation} has the steps.
 */
public record ProduceHandler(
        ClusterState cluster,
        ProduceValidator validator,
        WriteQueueBudget queues,
        Limit queueLimit,
        Enrolments enrolments,
        Limit transactionLimit)
        implements ApiHandler<ProduceRequestData> {
    @Override
    public void handle(ProduceRequestData request, RequestContext context) {
        new ProduceOperation(this, request, context).start();
    }
}
