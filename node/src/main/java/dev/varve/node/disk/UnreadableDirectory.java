package dev.varve.node.disk;

import dev.varve.node.config.StartException;
import java.nio.file.Path;

/** One of {@code log.dirs} that the node could not use when it started, like Kafka's offline log directory. */
public record UnreadableDirectory(Path path, String reason) {
    StartException refusal(String sequel) {
        return new StartException("cannot use the data directory " + path + ": " + reason + sequel);
    }
}
