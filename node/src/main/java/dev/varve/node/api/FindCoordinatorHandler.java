package dev.varve.node.api;

import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.protocol.Errors;

/** There are no coordinators. It is advertised all the same, or librdkafka would not compress with lz4. */
final class FindCoordinatorHandler implements KafkaApi.Handler<FindCoordinatorRequestData> {
    private static final byte TRANSACTION = 1;
    private static final int FIRST_BATCHED = 4;

    @Override
    public void handle(FindCoordinatorRequestData request, Exchange exchange) {
        boolean transactional = request.keyType() == TRANSACTION;
        short error = (transactional ? Transactions.errorFor(exchange) : Errors.COORDINATOR_NOT_AVAILABLE).code();
        String message = transactional
                ? Transactions.MESSAGE
                : "Varve does not support consumer groups; assign partitions instead.";
        FindCoordinatorResponseData response = new FindCoordinatorResponseData();
        if (exchange.version() < FIRST_BATCHED) {
            response.setErrorCode(error).setErrorMessage(message).setNodeId(-1).setPort(-1);
        }
        request.coordinatorKeys()
                .forEach(key -> response.coordinators()
                        .add(new Coordinator()
                                .setKey(key)
                                .setErrorCode(error)
                                .setErrorMessage(message)
                                .setNodeId(-1)
                                .setPort(-1)));
        exchange.reply(response);
    }
}
