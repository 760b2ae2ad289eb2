package dev.varve.node.api;

/**
 * Varve's own requests on the client listener, for its command line. A request is the API key, the
 * version and a correlation id, then an {@code AdminRequest}; an answer is the correlation id, then an
 * {@code AdminResponse}. The key is not advertised.
 */
public final class AdminProtocol {
    /** "VA", far above Kafka's keys. */
    public static final short API_KEY = 0x5641;

    public static final short VERSION = 0;

    private AdminProtocol() {}
}
