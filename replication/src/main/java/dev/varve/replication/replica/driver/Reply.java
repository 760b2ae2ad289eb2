package dev.varve.replication.replica.driver;

import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The answer to one {@link Request}. The first result is delivered and any later one is ignored, so the code that
 * cleans up after a failure need not know how far the request got. Thread-safe.
 */
final class Reply<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Reply.class);

    private final Consumer<ReplicaResult<T>> replyTo;
    private final AtomicBoolean sent = new AtomicBoolean();

    Reply(Request.Answered<T> request) {
        this.replyTo = request.replyTo();
    }

    void complete(T value) {
        send(new ReplicaResult.Done<>(value));
    }

    void refuse(ReplicaError reason) {
        send(new ReplicaResult.Refused<>(reason));
    }

    void send(ReplicaResult<T> result) {
        if (sent.compareAndSet(false, true)) {
            try {
                replyTo.accept(result);
            } catch (RuntimeException e) {
                // The fault is that caller's alone. It must not stop the replica, or keep others from their answers.
                LOG.error("a caller failed to take its answer from a replica", e);
            }
        }
    }
}
