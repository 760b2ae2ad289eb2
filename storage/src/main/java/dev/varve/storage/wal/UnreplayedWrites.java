package dev.varve.storage.wal;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a data directory's write-ahead log holds and its segments lack, as after a power cut. It lets a tool read the
 * segments as a replay would leave them, without writing to them.
 */
public final class UnreplayedWrites {
    public static final UnreplayedWrites NONE = new UnreplayedWrites(Map.of());

    /** By the segment's path within the data directory. */
    private final Map<Path, List<WalFrame.Entry>> missing;

    private UnreplayedWrites(Map<Path, List<WalFrame.Entry>> missing) {
        this.missing = missing;
    }

    /** A node may be running on the directory. Its segments lack nothing then. */
    public static UnreplayedWrites read(Disk disk, Path directory, long logId, WalLimits limits) throws IOException {
        if (logId == WriteAheadLog.NO_ID) {
            return NONE;
        }
        WalScan scan = new WalScan(disk, directory.resolve(WriteAheadLog.FILE_NAME), logId, limits);
        Set<Long> suspects = new HashSet<>();
        var unused = scan.run(frame -> {
            for (WalFrame.Entry entry : frame.entries()) {
                if (lacks(disk, directory.resolve(entry.name()), entry)) {
                    suspects.add(frame.sequence());
                }
            }
        });
        if (suspects.isEmpty()) {
            return NONE;
        }
        // A running node erases a frame before it changes the segment, so that is no excuse for a frame that is still
        // there.
        Map<Path, List<WalFrame.Entry>> missing = new HashMap<>();
        unused = scan.run(frame -> {
            if (suspects.contains(frame.sequence())) {
                frame.entries()
                        .forEach(entry -> missing.computeIfAbsent(Path.of(entry.name()), name -> new ArrayList<>())
                                .add(entry));
            }
        });
        return new UnreplayedWrites(missing);
    }

    /** A replay does not bring back a file that has been removed. */
    private static boolean lacks(Disk disk, Path segment, WalFrame.Entry entry) throws IOException {
        ByteBuffer stored = ByteBuffer.allocate(entry.bytes().remaining());
        try (DiskFile file = disk.open(segment)) {
            file.read(stored, entry.position());
            return !stored.flip().equals(entry.bytes());
        } catch (EOFException e) {
            return true;
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    /** A disk for reading the partition directory of this name, by whatever path. */
    public Disk over(Disk disk, String partitionDirectory) {
        return new ReplayedDisk(
                disk,
                file -> missing.getOrDefault(
                        Path.of(partitionDirectory, String.valueOf(file.getFileName())), List.of()));
    }
}
