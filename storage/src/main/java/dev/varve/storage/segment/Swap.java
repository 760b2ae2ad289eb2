package dev.varve.storage.segment;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Puts a cleaned segment in place of those that it was made from. Its files are written as {@code *.cleaned}, and its
 * sidecar, written as {@code *.facts.swap}, is the commit: recovery finishes a swap that has one, and drops any other.
 */
public final class Swap {
    static final String STAGED = ".cleaned";
    private static final String COMMITTED = ".swap";

    private Swap() {}

    /** The staged files must be synced, and the sources closed. */
    public static void run(Disk disk, Path directory, SegmentFacts cleaned, List<Long> sourceBases) throws IOException {
        disk.syncDirectory(directory);
        Sidecar.write(disk, SegmentFile.SIDECAR.in(directory, cleaned.baseOffset(), COMMITTED), cleaned);
        finish(disk, directory, cleaned, sourceBases);
    }

    /** Whether a directory with these names in it is in the middle of a swap. */
    public static boolean isPending(List<String> names) {
        return names.stream()
                .anyMatch(name ->
                        SegmentFile.SIDECAR.baseOffsetOf(name, COMMITTED).isPresent());
    }

    public static void recover(Disk disk, Path directory, List<String> names) throws IOException {
        for (String name : names) {
            if (SegmentFile.SIDECAR.baseOffsetOf(name, COMMITTED).isPresent()) {
                Path file = directory.resolve(name);
                SegmentFacts cleaned = Sidecar.read(disk, file)
                        .orElseThrow(() -> new DamageException(file, "it does not match its checksum"));
                finish(disk, directory, cleaned, SegmentFile.LOG.baseOffsetsAmong(names));
            }
        }
        for (String name : names) {
            if (name.endsWith(STAGED)) {
                disk.delete(directory.resolve(name));
            }
        }
    }

    private static void finish(Disk disk, Path directory, SegmentFacts cleaned, List<Long> bases) throws IOException {
        long base = cleaned.baseOffset();
        disk.syncDirectory(directory);
        for (SegmentFile kind : SegmentFile.values()) {
            if (disk.exists(kind.in(directory, base, STAGED))) {
                disk.rename(kind.in(directory, base, STAGED), kind.in(directory, base));
            }
            for (long merged : bases) {
                if (merged > base && merged < cleaned.nextBaseOffset()) {
                    disk.delete(kind.in(directory, merged));
                }
            }
        }
        disk.syncDirectory(directory);
        disk.rename(SegmentFile.SIDECAR.in(directory, base, COMMITTED), SegmentFile.SIDECAR.in(directory, base));
        // Or the commit could come back after a power cut, and be taken for that of the next pass's files.
        disk.syncDirectory(directory);
    }
}
