package dev.varve.node.kafka.net;

import org.apache.kafka.common.errors.ApiException;

/** Answers one kind of request, on the connection's loop, now or later. An {@link ApiException} that it throws becomes the answer. */
@FunctionalInterface
public interface ApiHandler<R> {
    void handle(R request, RequestContext context);
}
