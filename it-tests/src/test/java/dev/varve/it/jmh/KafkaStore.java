package dev.varve.it.jmh;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.server.storage.log.FetchIsolation;
import org.apache.kafka.server.util.KafkaScheduler;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.ProducerStateManagerConfig;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;

final class KafkaStore implements Store {
    private static final int DAY_MS = 86_400_000;
    private static final KafkaScheduler SCHEDULER = new KafkaScheduler(1, true);

    static {
        SCHEDULER.startup();
    }

    private final BrokerTopicStats stats = new BrokerTopicStats();
    private final Path path;
    private final LogConfig config;
    private UnifiedLog log;
    private long recoveryPoint;

    KafkaStore(Path path, int segmentBytes) throws IOException {
        this.path = path;
        config = new LogConfig(Map.of("segment.bytes", segmentBytes));
        recover();
    }

    @Override
    public void append(ByteBuffer batch) throws IOException {
        log.appendAsLeader(MemoryRecords.readableRecords(batch.putLong(0, 0)), 0);
    }

    /** Kafka reads the header alone, where Varve also verifies the batch. */
    @Override
    public int find(long offset) throws IOException {
        return log.read(offset, 1, FetchIsolation.LOG_END, true).records.sizeInBytes();
    }

    @Override
    public void checkpoint() {
        log.flush(true);
        recoveryPoint = log.recoveryPoint();
    }

    @Override
    public long recover() throws IOException {
        log = UnifiedLog.create(
                path.toFile(),
                config,
                0,
                recoveryPoint,
                SCHEDULER,
                stats,
                Time.SYSTEM,
                DAY_MS,
                new ProducerStateManagerConfig(DAY_MS, false),
                DAY_MS,
                new LogDirFailureChannel(1),
                /* lastShutdownClean= */ false,
                Optional.empty());
        return log.logEndOffset();
    }

    @Override
    public void close() {
        log.close();
    }
}
