package dev.varve.replication.state;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.MeteredDisk;
import dev.varve.storage.wal.WalLimits;
import dev.varve.storage.wal.WriteAheadLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.SplittableRandom;

/** Data directories for tests. */
public final class Directories {
    private Directories() {}

    /** With no reserve, a budget that is never enforced, and a history and a write-ahead log that are never written. */
    public static DataDirectory plain(
            Path path, StateLog stateLog, FileCache files, DiskWorkers workers, String bootId) {
        DiskSpaceGuard space = new DiskSpaceGuard(files.disk(), path, 0);
        return new DataDirectory(
                path,
                stateLog,
                files,
                unusedWal(path, stateLog, files.disk()),
                space,
                new DiskBudget(new MeteredDisk(files.disk(), 1), space),
                new HistoryLog(files.disk(), path, stateLog, space, task -> {}, () -> 0),
                workers,
                bootId);
    }

    private static WriteAheadLog unusedWal(Path path, StateLog stateLog, Disk disk) {
        var environment = new DirectoryWalHost.Environment(
                task -> {}, (delayMs, task) -> {}, () -> 0, () -> 0, new SplittableRandom(0), failure -> {});
        try {
            return WriteAheadLog.open(
                    disk, path, WalLimits.DEFAULTS, new DirectoryWalHost(path, stateLog, () -> 0, environment));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
