package dev.varve.node.controller;

import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.List;
import org.apache.kafka.common.protocol.Errors;

/** The events that a command writes, and the reply to send once they have committed. */
record ControllerResult(List<MetadataEvent> events, ControllerReply reply) {
    static final ControllerResult NOTHING_TO_DO = new ControllerResult(List.of(), ControllerReply.getDefaultInstance());

    static ControllerResult write(MetadataEvent.Builder event, ControllerReply.Builder reply) {
        return new ControllerResult(List.of(event.build()), reply.build());
    }

    static ControllerResult write(MetadataEvent.Builder event) {
        return write(event, ControllerReply.newBuilder());
    }

    static ControllerResult writeAll(List<MetadataEvent.Builder> events) {
        return new ControllerResult(
                events.stream().map(MetadataEvent.Builder::build).toList(), ControllerReply.getDefaultInstance());
    }

    static ControllerResult refuse(Errors error, String message) {
        return new ControllerResult(
                List.of(),
                ControllerReply.newBuilder()
                        .setErrorCode(error.code())
                        .setErrorMessage(message)
                        .build());
    }
}
