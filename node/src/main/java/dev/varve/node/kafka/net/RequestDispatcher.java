package dev.varve.node.kafka.net;

/** Takes each request that a connection has read to its {@link ApiHandler}. */
public interface RequestDispatcher {
    /** Throws for a request that is malformed or not advertised. As in Kafka, that closes the connection. */
    void dispatch(RequestContext context);
}
