package dev.varve.storage.segment;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Atomically replaces segments with a cleaned, repaired or split one; Kafka's replaceSegments. The new files are
 * written as {@code *.cleaned}. Writing their metadata as {@code *.facts.swap} commits the swap: recovery finishes a
 * swap that has that file, and drops any other.
 *
 * <p>A split replaces one segment with several pieces. While it moves them into place, the source itself has a
 * {@code *.facts.swap} file. Finishing that swap deletes every segment inside the source's range, so recovery undoes an
 * interrupted split without knowing of splits, as the first release's must.
 */
public final class Swap {
    static final String STAGED = ".cleaned";
    private static final String COMMITTED = ".swap";

    private Swap() {}

    /** The staged files must be synced, and the sources closed. */
    public static void run(Disk disk, Path directory, SegmentMetadata cleaned, List<Long> sourceBases)
            throws IOException {
        commit(disk, directory, cleaned);
        finish(disk, directory, cleaned, sourceBases);
    }

    /**
     * Like {@link #run}, for the pieces of a segment from the log start on. The first must begin after the source does.
     * The log start must be stored, because recovery deletes the source only for lying below it.
     */
    public static void split(Disk disk, Path directory, Segment source, List<SegmentMetadata> pieces)
            throws IOException {
        long base = source.baseOffset();
        for (SegmentMetadata piece : pieces) {
            SegmentMetadataFile.write(disk, SegmentFile.METADATA.in(directory, piece.baseOffset(), STAGED), piece);
        }
        commit(disk, directory, source.metadata());
        for (SegmentMetadata piece : pieces) {
            for (SegmentFile kind : SegmentFile.values()) {
                unstage(disk, directory, kind, piece.baseOffset());
            }
        }
        disk.syncDirectory(directory);
        // This commits the split. Under its new name, the file only tells the tools that segments overlap.
        Path overlapping = SegmentFile.METADATA.in(directory, base, STAGED);
        disk.rename(SegmentFile.METADATA.in(directory, base, COMMITTED), overlapping);
        disk.syncDirectory(directory);
        source.delete();
        disk.syncDirectory(directory);
        disk.delete(overlapping);
    }

    private static void commit(Disk disk, Path directory, SegmentMetadata cleaned) throws IOException {
        disk.syncDirectory(directory);
        SegmentMetadataFile.write(disk, SegmentFile.METADATA.in(directory, cleaned.baseOffset(), COMMITTED), cleaned);
        disk.syncDirectory(directory);
    }

    /** Whether a directory with these names in it is in the middle of a swap. */
    public static boolean isPending(List<String> names) {
        return names.stream()
                .anyMatch(name -> SegmentFile.METADATA
                                .baseOffsetOf(name, COMMITTED)
                                .isPresent()
                        || SegmentFile.METADATA.baseOffsetOf(name, STAGED).isPresent());
    }

    /** The directory must have been synced since these names were made. */
    public static void recover(Disk disk, Path directory, List<String> names) throws IOException {
        for (String name : names) {
            if (SegmentFile.METADATA.baseOffsetOf(name, COMMITTED).isPresent()) {
                Path file = directory.resolve(name);
                SegmentMetadata cleaned = SegmentMetadataFile.read(disk, file)
                        .orElseThrow(() -> new DamageException(file, "it does not match its checksum"));
                finish(disk, directory, cleaned, SegmentFile.LOG.baseOffsetsAmong(names));
            }
        }
        for (String name : names) {
            if (name.contains(STAGED) || name.contains(COMMITTED)) { // This includes half-written .facts files.
                disk.delete(directory.resolve(name));
            }
        }
    }

    private static void finish(Disk disk, Path directory, SegmentMetadata cleaned, List<Long> bases)
            throws IOException {
        long base = cleaned.baseOffset();
        for (SegmentFile kind : SegmentFile.values()) {
            unstage(disk, directory, kind, base);
            for (long merged : bases) {
                if (merged > base && merged < cleaned.nextBaseOffset()) {
                    disk.delete(kind.in(directory, merged));
                }
            }
        }
        if (cleaned.transactions().aborts() == 0) {
            disk.delete(SegmentFile.TRANSACTION_INDEX.in(directory, base));
        }
        disk.syncDirectory(directory);
        disk.rename(SegmentFile.METADATA.in(directory, base, COMMITTED), SegmentFile.METADATA.in(directory, base));
        // Otherwise the .swap file could reappear after a power cut, and commit the next pass's files.
        disk.syncDirectory(directory);
    }

    private static void unstage(Disk disk, Path directory, SegmentFile kind, long base) throws IOException {
        if (disk.exists(kind.in(directory, base, STAGED))) {
            disk.rename(kind.in(directory, base, STAGED), kind.in(directory, base));
        }
    }
}
