package dev.varve.node.controller;

import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.List;
import org.apache.kafka.common.protocol.Errors;

/** What a command comes to: the events to write, and the reply to give once they have committed. */
record Decision(List<MetadataEvent> events, ControllerReply reply) {
    static final Decision NOTHING_TO_DO = new Decision(List.of(), ControllerReply.getDefaultInstance());

    static Decision write(MetadataEvent.Builder event, ControllerReply.Builder reply) {
        return new Decision(List.of(event.build()), reply.build());
    }

    static Decision write(MetadataEvent.Builder event) {
        return write(event, ControllerReply.newBuilder());
    }

    static Decision refuse(Errors error, String message) {
        return new Decision(
                List.of(),
                ControllerReply.newBuilder()
                        .setErrorCode(error.code())
                        .setErrorMessage(message)
                        .build());
    }
}
