package dev.varve.node.kafka.net;

import org.apache.kafka.common.errors.ApiException;

/**
 * Handles one API, on the connection's event loop, and may answer later. An {@link ApiException} that it throws
 * becomes the response.
 */
@FunctionalInterface
public interface ApiHandler<R> {
    void handle(R request, RequestContext context);
}
