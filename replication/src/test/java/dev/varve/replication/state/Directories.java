package dev.varve.replication.state;

import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.MeteredDisk;
import java.nio.file.Path;

/** Data directories for tests. */
public final class Directories {
    private Directories() {}

    /** With no reserve, a budget that is never enforced, and a history that is never written. */
    public static DataDirectory plain(
            Path path, StateLog stateLog, FileCache files, DiskWorkers workers, String bootId) {
        DiskSpaceGuard space = new DiskSpaceGuard(files.disk(), path, 0);
        return new DataDirectory(
                path,
                stateLog,
                files,
                space,
                new DiskBudget(new MeteredDisk(files.disk(), 1), space),
                new HistoryLog(files.disk(), path, stateLog, space, task -> {}, () -> 0),
                workers,
                bootId);
    }
}
