package dev.varve.cli.sim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;

/** The scenarios that ship with Varve. */
final class Lessons {
    /** In the order of the manual. */
    static final List<String> NAMES = List.of(
            "lost-acks-1",
            "deposed-leader",
            "power-cut-fsync",
            "power-cut-buffered",
            "sleeping-replica",
            "waiting-tombstone",
            "repaired-batch",
            "aborted-transaction",
            "retention-overshoot",
            "wrong-clock",
            "rebuilt-replica");

    private Lessons() {}

    static String text(String name) throws IOException {
        try (InputStream file = Objects.requireNonNull(Lessons.class.getResourceAsStream("lessons/" + name + ".sim"))) {
            return new String(file.readAllBytes(), UTF_8);
        }
    }
}
