package dev.varve.replication.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.Request;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointLaneTest {
    @TempDir
    Path directory;

    @Test
    void writesAreAcknowledgedWhileACheckpointWaitsForTheDisk() throws Exception {
        LogConfig tiny = new LogConfig(1024, 1024, 4096, 60_000, RetentionPolicy.KEEP_ALL);
        ReplicaConfig config =
                new ReplicaConfig(tiny, ReplicaConfig.METADATA.rules(), 1, Long.MAX_VALUE, 1, 30_000, 0, 0, Map.of());
        try (SoloPartition partition = new SoloPartition(directory, config)) {
            partition.housekeeping.lock();
            try {
                for (int segment = 0; segment < 5; segment++) {
                    assertThat(fillSegment(partition)).isPresent();
                }
                assertThat(sealedSegments()).isZero();
            } finally {
                partition.housekeeping.unlock();
            }
            await().ignoreExceptions().until(() -> sealedSegments() == 4);
        }
    }

    private static Optional<AppendInfo> fillSegment(SoloPartition partition) {
        return partition
                .replica
                .<AppendInfo>call(
                        replyTo -> new Request.Produce(
                                Payload.of(Batches.of("v".repeat(900))), true, 60_000, OptionalLong.empty(), replyTo),
                        60_000)
                .join();
    }

    private long sealedSegments() throws IOException {
        try (Stream<Path> files = Files.walk(directory)) {
            return files.filter(file -> file.toString().endsWith(".facts")).count();
        }
    }
}
