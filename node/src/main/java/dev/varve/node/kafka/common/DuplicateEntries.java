package dev.varve.node.kafka.common;

import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.errors.InvalidRequestException;

/** Finds the entries that a request names twice, which Kafka refuses. */
public final class DuplicateEntries {
    private static final int MAX_REPEATS = 4;

    private DuplicateEntries() {}

    public static <T> Set<T> among(Stream<T> entries) {
        Set<T> seen = new HashSet<>();
        return entries.filter(entry -> !seen.add(entry)).collect(Collectors.toSet());
    }

    /**
     * Throws if entries repeat too often. Otherwise a short request could ask for one large answer a thousand times
     * over.
     */
    public static <T> void requireFew(Stream<T> entries) {
        Set<T> seen = new HashSet<>();
        if (entries.filter(entry -> !seen.add(entry)).count() > MAX_REPEATS) {
            throw new InvalidRequestException("a request repeats more than " + MAX_REPEATS + " of its entries");
        }
    }
}
