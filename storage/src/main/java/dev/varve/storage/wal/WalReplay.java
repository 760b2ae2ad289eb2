package dev.varve.storage.wal;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileCache;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Writes the entries of a write-ahead log into their files again, and syncs those. Any whole frame may be replayed, in
 * any order and any number of times, because no file is cut, replaced or deleted while the log holds a byte of it.
 */
final class WalReplay {
    private static final int MAX_OPEN_FILES = 256;

    /** Recovery takes a segment's mtime for the arrival of its last record, so a replay must not leave its own. */
    private static final class Target {
        final CachedFile file;
        long modifiedMs;

        Target(CachedFile file, long modifiedMs) {
            this.file = file;
            this.modifiedMs = modifiedMs;
        }
    }

    private final WalScan scan;
    private final Disk disk;
    private final FileCache files;
    private final Map<Path, Target> targets = new LinkedHashMap<>();

    WalReplay(WalScan scan) {
        this.scan = scan;
        this.disk = scan.disk();
        this.files = new FileCache(disk, MAX_OPEN_FILES);
    }

    /**
     * Replays the entries of the chosen files, and returns whether the log is whole. A frame that is torn, damaged or
     * missing may have been acknowledged, and nobody can tell whose it was.
     */
    boolean run(Predicate<Path> chosen) throws IOException {
        try {
            boolean whole = scan.run(frame -> replay(frame, chosen));
            for (Target target : targets.values()) {
                disk.setModifiedMs(target.file.path(), target.modifiedMs);
                target.file.sync();
            }
            return whole;
        } finally {
            for (Target target : targets.values()) {
                target.file.close();
            }
        }
    }

    private void replay(WalFrame frame, Predicate<Path> chosen) throws IOException {
        for (WalFrame.Entry entry : frame.entries()) {
            Path path = scan.log().resolveSibling(entry.name());
            // An operator may have removed the file. Its replica's own recovery notices that.
            if (!targets.containsKey(path) && chosen.test(path) && disk.exists(path)) {
                targets.put(path, new Target(files.file(path), disk.modifiedMs(path)));
            }
            Target target = targets.get(path);
            if (target != null) {
                target.file.write(entry.bytes(), entry.position());
                target.modifiedMs = Math.max(target.modifiedMs, frame.timeMs());
            }
        }
    }
}
