package dev.varve.node.coordinator.transaction;

import org.apache.kafka.common.errors.ApiException;

/** The request needs a new producer id, and is to be repeated with one. A shard cannot wait for the controller. */
public final class ProducerIdNeededException extends ApiException {
    private static final long serialVersionUID = 1L;

    ProducerIdNeededException() {
        super("a new producer id is needed");
    }
}
