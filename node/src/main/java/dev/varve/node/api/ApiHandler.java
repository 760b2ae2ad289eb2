package dev.varve.node.api;

import org.apache.kafka.common.errors.ApiException;

/** Answers one kind of request, on the connection's loop, now or later. An {@link ApiException} that it throws becomes the answer. */
@FunctionalInterface
interface ApiHandler<R> {
    void handle(R request, RequestContext context);
}
