package dev.varve.replication.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaConfig;
import dev.varve.replication.replica.Request;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.testing.Batches;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProducerLimitTest {
    @TempDir
    Path directory;

    @Test
    void aFullNodeServesTheProducersThatItKnowsAndTakesNewOnesOnceItHasForgottenSome() throws Exception {
        ReplicaConfig config = new ReplicaConfig(
                LogConfig.DEFAULTS, ReplicaConfig.METADATA.rules(), 1, Long.MAX_VALUE, 1, 30_000, 0, 0, Map.of());
        try (SoloPartition partition = new SoloPartition(directory, config)) {
            assertThat(List.of(
                            write(partition, 1, 0),
                            write(partition, 2, 0),
                            write(partition, 3, 0),
                            write(partition, 1, 1)))
                    .containsExactly(true, true, false, true);
            assertThat(partition
                            .replica
                            .<Integer>call(replyTo -> new Request.ForgetProducers(-1000, replyTo), 60_000)
                            .join())
                    .hasValue(0);
            assertThat(write(partition, 3, 0)).isTrue();
        }
    }

    private static boolean write(SoloPartition partition, long producer, int sequence) {
        return partition
                .replica
                .<AppendInfo>call(
                        replyTo -> new Request.Produce(
                                Payload.of(Batches.idempotent(producer, 0, sequence, "v")),
                                true,
                                60_000,
                                OptionalLong.empty(),
                                replyTo),
                        60_000)
                .join()
                .isPresent();
    }
}
