package dev.varve.node.config;

import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Where a node's settings came from, so that its keys and users can be read again while it runs.
 *
 * @param written reads the settings, or throws {@link ConfigException}
 * @param own the files that {@code written} reads
 * @param named the JAAS file, and the files of config providers
 */
public record ConfigSource(Supplier<Map<String, String>> written, Set<Path> own, Set<Path> named) {

    /** Throws {@link ConfigException}. */
    public ServerConfig readAgain() {
        return ServerConfig.of(written, own);
    }

    public Stream<Path> files() {
        return Stream.concat(own.stream(), named.stream());
    }
}
