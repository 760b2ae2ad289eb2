package dev.varve.node.controller;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Function;

/**
 * Commands that share one commit. Each is decided on the image that those before it leave, so the result is that of deciding
 * them one by one. Even a refusal may rest on an earlier command's events, so no reply may be sent before the commit.
 */
record CommandBatch(List<Decided> decided) {
    static final int MAX_COMMANDS = 64;

    /** A batch ends with the command that passes this, which keeps it far below the journal's limit on a write. */
    private static final int MAX_BYTES = 1 << 20;

    record Decided(Controller.Execute execute, MetadataImage before, ControllerResult result) {}

    /** Takes commands from the head of the queue. */
    static CommandBatch take(
            Queue<Controller.Execute> waiting,
            MetadataImage image,
            Function<MetadataImage, ControllerStateMachine> rules) {
        List<Decided> decided = new ArrayList<>();
        MetadataImage next = image;
        long bytes = 0;
        while (!waiting.isEmpty() && decided.size() < MAX_COMMANDS && bytes < MAX_BYTES) {
            Controller.Execute execute = waiting.remove();
            ControllerResult result = rules.apply(next).decide(execute.command());
            decided.add(new Decided(execute, next, result));
            for (MetadataEvent event : result.events()) {
                next = next.apply(event);
                bytes += event.getSerializedSize();
            }
        }
        return new CommandBatch(decided);
    }

    List<MetadataEvent> events() {
        return decided.stream().flatMap(each -> each.result().events().stream()).toList();
    }
}
