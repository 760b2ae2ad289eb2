package dev.varve.node.api;

import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Kafka refuses each entry that a request names twice. */
final class Duplicates {
    private Duplicates() {}

    static <T> Set<T> among(Stream<T> entries) {
        Set<T> seen = new HashSet<>();
        return entries.filter(entry -> !seen.add(entry)).collect(Collectors.toSet());
    }
}
