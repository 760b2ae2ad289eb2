package dev.varve.it.retention;

import static dev.varve.node.testing.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.it.harness.Cluster;
import dev.varve.it.harness.Server;
import dev.varve.node.testing.Wire;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A real node deletes a record within {@code retention.ms} plus the slack. The wall clock would make this flaky on a busy
 * machine, so time is counted in steps that the node itself serves: a write that it syncs, and a fetch that waits out a
 * timer. A step never takes less than its nominal time, and whatever slows the node's threads or disk stretches it.
 */
class RetentionDeadlineIT {
    private static final int RETENTION_MS = 2000;
    private static final int SLACK_MS = 2000;
    private static final int STEP_MS = 100;

    @TempDir
    Path directory;

    @Test
    void aRecordIsOffTheDiskByItsDeadline() throws Exception {
        try (Cluster cluster = new Cluster(directory, 1).withProcesses(1)) {
            Server node = cluster.node(1);

            cluster.start();
            try (Wire wire = new Wire(node.port)) {
                wire.createTopic("expiring", List.of(1), 1, Map.of("retention.ms", Integer.toString(RETENTION_MS)));
                wire.createTopic("steps", List.of(1), 1, Map.of());

                // The first deletion also loads the classes that delete, which no step has to wait for.
                write(wire, "expiring");
                eventually().until(() -> isEmpty(node));

                long sentNanos = System.nanoTime();
                write(wire, "expiring");
                assertThat(emptiesByTheDeadline(node, wire))
                        .as("it is deleted in time")
                        .isTrue();
                assertThat(Duration.ofNanos(System.nanoTime() - sentNanos))
                        .isGreaterThan(Duration.ofMillis(RETENTION_MS));
            }
        }
    }

    private static boolean emptiesByTheDeadline(Server node, Wire wire) throws IOException {
        for (int elapsedMs = 0; elapsedMs < RETENTION_MS + SLACK_MS && !isEmpty(node); elapsedMs += STEP_MS) {
            long end = write(wire, "steps") + 1;
            assertThat(wire.read(Wire.fetch("steps", end).setMaxWaitMs(STEP_MS)).errorCode())
                    .isZero();
        }
        return isEmpty(node);
    }

    private static long write(Wire wire, String topic) throws IOException {
        long offset = wire.write(topic, Batches.of("record")).baseOffset();
        assertThat(offset).isNotNegative();
        return offset;
    }

    private static boolean isEmpty(Server node) throws IOException {
        // A file's length is 0 once it is gone, so a deletion during the listing is no error.
        return node.files("expiring-0", ".log").stream()
                        .allMatch(file -> file.toFile().length() == 0)
                && node.files("expiring-0", ".deleted").isEmpty();
    }
}
