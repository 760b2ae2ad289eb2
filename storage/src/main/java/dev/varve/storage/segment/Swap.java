package dev.varve.storage.segment;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;

/**
 * Puts a cleaned segment in place of those that it was made from. Its files are written as {@code *.cleaned}, and its
 * sidecar, written as {@code *.facts.swap}, is the commit: recovery finishes a swap that has one, and drops any other.
 *
 * <p>A split puts several pieces in place of one segment, under the first piece's commit. The later pieces are those
 * with a sidecar named {@code *.facts.cleaned}.
 */
public final class Swap {
    static final String STAGED = ".cleaned";
    private static final String COMMITTED = ".swap";

    private Swap() {}

    /** The staged files must be synced, and the sources closed. */
    public static void run(Disk disk, Path directory, SegmentMetadata cleaned, List<Long> sourceBases)
            throws IOException {
        commit(disk, directory, cleaned);
        finish(disk, directory, cleaned, sourceBases, List.of());
    }

    /**
     * Like {@link #run}, for the pieces of a segment from the log start on. The log start must be stored, because it is
     * what has recovery drop the source.
     */
    public static void split(Disk disk, Path directory, Segment source, List<SegmentMetadata> pieces)
            throws IOException {
        SegmentMetadata first = pieces.get(0);
        List<SegmentMetadata> later = pieces.subList(1, pieces.size());
        for (SegmentMetadata piece : later) {
            SegmentMetadataFile.write(disk, SegmentFile.SIDECAR.in(directory, piece.baseOffset(), STAGED), piece);
        }
        commit(disk, directory, first);
        source.delete();
        finish(
                disk,
                directory,
                first,
                List.of(),
                later.stream().map(SegmentMetadata::baseOffset).toList());
    }

    private static void commit(Disk disk, Path directory, SegmentMetadata cleaned) throws IOException {
        disk.syncDirectory(directory);
        SegmentMetadataFile.write(disk, SegmentFile.SIDECAR.in(directory, cleaned.baseOffset(), COMMITTED), cleaned);
        disk.syncDirectory(directory);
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
                SegmentMetadata cleaned = SegmentMetadataFile.read(disk, file)
                        .orElseThrow(() -> new DamageException(file, "it does not match its checksum"));
                List<Long> laterPieces = names.stream()
                        .flatMap(each -> SegmentFile.SIDECAR.baseOffsetOf(each, STAGED).stream())
                        .toList();
                disk.syncDirectory(directory); // A process that was killed may not have synced its commit.
                finish(disk, directory, cleaned, SegmentFile.LOG.baseOffsetsAmong(names), laterPieces);
            }
        }
        for (String name : names) {
            if (name.contains(STAGED) || name.contains(COMMITTED)) { // With half-written sidecars.
                disk.delete(directory.resolve(name));
            }
        }
    }

    private static void finish(
            Disk disk, Path directory, SegmentMetadata cleaned, List<Long> bases, List<Long> laterPieces)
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
        if (!laterPieces.isEmpty()) {
            unstagePieces(disk, directory, laterPieces);
        }
        disk.syncDirectory(directory);
        disk.rename(SegmentFile.SIDECAR.in(directory, base, COMMITTED), SegmentFile.SIDECAR.in(directory, base));
        // Or the commit could come back after a power cut, and be taken for that of the next pass's files.
        disk.syncDirectory(directory);
    }

    /** The sidecars go last, because they are what tells recovery of the other files. */
    private static void unstagePieces(Disk disk, Path directory, List<Long> pieces) throws IOException {
        for (long piece : pieces) {
            for (SegmentFile kind : EnumSet.complementOf(EnumSet.of(SegmentFile.SIDECAR))) {
                unstage(disk, directory, kind, piece);
            }
        }
        disk.syncDirectory(directory);
        for (long piece : pieces) {
            unstage(disk, directory, SegmentFile.SIDECAR, piece);
        }
    }

    private static void unstage(Disk disk, Path directory, SegmentFile kind, long base) throws IOException {
        if (disk.exists(kind.in(directory, base, STAGED))) {
            disk.rename(kind.in(directory, base, STAGED), kind.in(directory, base));
        }
    }
}
