package dev.varve.it.transactions;

import dev.varve.it.harness.Cluster;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Order(2)
class ExactlyOnceIT {
    @Test
    @Tag("soak")
    void streamsTheCopierAndLibrdkafkaProcessEachRecordOnceThroughAKilledNodeAndKilledInstances(@TempDir Path directory)
            throws Exception {
        try (Cluster cluster = new Cluster(directory, 3).withProcesses(1)) {
            new ExactlyOnceScenario(cluster, directory).run(1);
        }
    }
}
