package dev.varve.it.jmh;

import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.EpochLookup;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

final class VarveStore implements Store {
    private final LogDirectory directory;
    private final LogConfig config;
    private final BatchValidator rules;
    private Log log;

    VarveStore(Path path, int segmentBytes) throws IOException {
        LogConfig usual = LogConfig.DEFAULTS;
        directory = new LogDirectory(new FileCache(new LocalDisk(), 1024), path);
        config = new LogConfig(
                segmentBytes,
                usual.segmentIndexBytes(),
                usual.indexIntervalBytes(),
                usual.producerExpiryMs(),
                RetentionPolicy.KEEP_ALL);
        rules = new BatchValidator(1 << 20, segmentBytes, false, Long.MAX_VALUE, Long.MAX_VALUE, false, null);
        log = Log.create(directory, config);
    }

    @Override
    public void append(ByteBuffer batch) throws Exception {
        long nowMs = System.currentTimeMillis();
        log.appendProduced(rules.admit(batch.putLong(0, 0), nowMs), 0, nowMs);
    }

    @Override
    public int find(long offset) throws IOException {
        return log.read(offset, log.endOffset(), 1).run().sizeInBytes();
    }

    @Override
    public void checkpoint() throws IOException {
        log.checkpoint().runHere();
    }

    @Override
    public long recover() throws IOException {
        log = Log.open(
                directory,
                config,
                new RecoveryHints(0, 0, EpochLookup.UNKNOWN, RecoveryHints.Tail.MAY_BE_TORN),
                System.currentTimeMillis());
        return log.endOffset();
    }

    @Override
    public void close() throws IOException {
        log.close();
    }
}
