package dev.varve.node.kafka.common;

import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.metadata.FeatureLevel;
import org.apache.kafka.common.protocol.Errors;

/** Until a cluster has the feature level for transactions, a transactional producer is to fail at once, and say why. */
public final class TransactionsDisabled {
    public static final String MESSAGE =
            "Transactions need feature level %d. Upgrade every node, and then run 'varve cluster upgrade'."
                    .formatted(FeatureLevel.TRANSACTIONS.number());

    private TransactionsDisabled() {}

    /**
     * librdkafka retries everything except a failed authorisation. The Java client gives up on any
     * error, but for that one it hides the message.
     */
    public static Errors errorFor(RequestContext context) {
        return context.connection().clientSoftware().equals("apache-kafka-java")
                ? Errors.UNSUPPORTED_VERSION
                : Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    }
}
