package dev.varve.node.kafka.common;

import dev.varve.node.kafka.net.RequestContext;
import org.apache.kafka.common.protocol.Errors;

/** Picks the error that makes a transactional producer fail at once, without retrying. */
public final class TransactionsUnsupported {
    public static final String MESSAGE = "Varve does not support transactions; remove transactional.id.";

    private TransactionsUnsupported() {}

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
