package dev.varve.storage.wal;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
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

    private final Disk disk;
    private final Path log;
    private final long logId;
    private final WalLimits limits;
    private final FileCache files;
    private final Map<Path, Target> targets = new LinkedHashMap<>();
    private final LongSummaryStatistics sequences = new LongSummaryStatistics();
    private boolean onlyFramesAndZeros = true;

    WalReplay(Disk disk, Path log, long logId, WalLimits limits) {
        this.disk = disk;
        this.log = log;
        this.logId = logId;
        this.limits = limits;
        this.files = new FileCache(disk, MAX_OPEN_FILES);
    }

    /**
     * Replays the entries of the chosen files, and returns whether the log is whole. A frame that is torn, damaged or
     * missing may have been acknowledged, and nobody can tell whose it was.
     */
    boolean run(Predicate<Path> chosen) throws IOException {
        if (disk.sizeOrZero(log) < limits.initialBytes()) {
            onlyFramesAndZeros = false;
        }
        try {
            if (disk.exists(log)) {
                scan(chosen);
            }
            for (Target target : targets.values()) {
                disk.setModifiedMs(target.file.path(), target.modifiedMs);
                target.file.sync();
            }
        } finally {
            for (Target target : targets.values()) {
                target.file.close();
            }
        }
        return onlyFramesAndZeros
                && (sequences.getCount() == 0 || sequences.getMax() - sequences.getMin() + 1 == sequences.getCount());
    }

    private void scan(Predicate<Path> chosen) throws IOException {
        ByteBuffer block = ByteBuffer.allocate(limits.blockBytes());
        ByteBuffer zeros = ByteBuffer.allocate(limits.blockBytes());
        try (DiskFile file = disk.open(log)) {
            long size = file.size();
            for (long at = 0; at + limits.blockBytes() <= size; ) {
                file.read(block.clear(), at);
                int bytes = WalFrame.claimedSize(block.clear(), logId).orElse(Integer.MAX_VALUE);
                Optional<WalFrame> frame = Optional.empty();
                if (bytes <= Math.min(limits.maxFrameBytes(), size - at)) {
                    ByteBuffer whole = ByteBuffer.allocate(bytes);
                    file.read(whole, at);
                    frame = WalFrame.decode(whole, log);
                }
                if (frame.isPresent()) {
                    replay(frame.get(), chosen);
                    at += limits.inBlocks(bytes);
                } else {
                    onlyFramesAndZeros &= block.equals(zeros);
                    at += limits.blockBytes();
                }
            }
        }
    }

    private void replay(WalFrame frame, Predicate<Path> chosen) throws IOException {
        sequences.accept(frame.sequence());
        for (WalFrame.Entry entry : frame.entries()) {
            Path path = log.resolveSibling(entry.name());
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
