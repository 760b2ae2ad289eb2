package dev.varve.node.report.retention;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.state.DirectoryWalHost;
import dev.varve.replication.state.StateLog;
import dev.varve.storage.batch.BatchBuilder;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OfflineReplicaTest {
    private final Disk disk = new LocalDisk();

    @TempDir
    Path data;

    @Test
    void itReadsTheRecordsThatAPowerCutLeftOnlyInTheWriteAheadLog() throws IOException {
        writeThroughTheLog(List.of("orders-0", "orders-1"), 5);
        Path segment = SegmentFile.LOG.in(data.resolve("orders-1"), 0);
        long tornAt = Files.size(segment) / 2;
        try (DiskFile file = disk.open(segment)) {
            file.truncate(tornAt);
        }

        try (OfflineReplica replica = new OfflineReplica(data.resolve("orders-1/."))) {
            Verification.Result result = Verification.of(replica.log(), replica.context(), bytes -> {});

            assertThat(result.findings()).isEmpty();
            assertThat(result.records()).isEqualTo(5);
        }
        assertThat(segment).hasSize(tornAt);
    }

    @Test
    void aCorruptStateLogDoesNotHideTheSegments() throws IOException {
        writeThroughTheLog(List.of("orders-0", "orders-1"), 5);
        Files.write(data.resolve(StateLog.FILE_NAME), new byte[100]);

        try (OfflineReplica replica = new OfflineReplica(data.resolve("orders-1"))) {
            assertThat(replica.log().metadata(0).endOffset()).isEqualTo(5);
        }
    }

    /** Leaves the log as a node that has died would. */
    private void writeThroughTheLog(List<String> partitions, int records) throws IOException {
        WriteAheadLog.Loop inline = Runnable::run;
        var environment = new DirectoryWalHost.Environment(
                Runnable::run,
                (delayMs, task) -> {
                    if (delayMs == 0) {
                        task.run();
                    }
                },
                () -> 0,
                () -> 0,
                new SplittableRandom(1),
                Assertions::fail);
        try (StateLog state = StateLog.create(disk, data, DirectoryIdentity.getDefaultInstance(), Runnable::run)) {
            WriteAheadLog wal = WriteAheadLog.open(
                    disk,
                    data,
                    WalLimits.DEFAULTS,
                    new DirectoryWalHost(data, state, () -> Long.MAX_VALUE, environment));
            wal.enable();
            FileCache files = new FileCache(wal.guardedDisk(), 10);
            List<Log> logs = new ArrayList<>();
            for (String name : partitions) {
                logs.add(Log.create(new LogDirectory(files, data.resolve(name)), LogConfig.DEFAULTS));
            }
            for (int record = 0; record < records; record++) {
                for (Log log : logs) {
                    log.appendUnchecked(BatchBuilder.ofOneRecord(record, null, new byte[100]), 0, 0);
                    log.offerTo(wal, new WriteAheadLog.Caller(inline, durable -> {}));
                }
            }
            for (Log log : logs) {
                log.close();
            }
        }
    }
}
