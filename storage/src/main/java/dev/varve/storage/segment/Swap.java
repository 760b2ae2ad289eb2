package dev.varve.storage.segment;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;

/**
 * Atomically replaces segments with a cleaned, repaired or split one; Kafka's replaceSegments. The new files are
 * written as {@code *.cleaned}. Writing their metadata as {@code *.facts.swap} commits the swap: recovery finishes a
 * swap that has that file, and drops any other.
 *
 * <p>A split replaces one segment with several pieces, under the first piece's commit. The later pieces are those with
 * a {@code *.facts.cleaned} file.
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
     * Like {@link #run}, for the pieces of a segment from the log start on. The log start must be stored, because
     * recovery deletes the source only for lying below it.
     */
    public static void split(Disk disk, Path directory, Segment source, List<SegmentMetadata> pieces)
            throws IOException {
        SegmentMetadata first = pieces.get(0);
        List<SegmentMetadata> later = pieces.subList(1, pieces.size());
        for (SegmentMetadata piece : later) {
            SegmentMetadataFile.write(disk, SegmentFile.METADATA.in(directory, piece.baseOffset(), STAGED), piece);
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
        SegmentMetadataFile.write(disk, SegmentFile.METADATA.in(directory, cleaned.baseOffset(), COMMITTED), cleaned);
        disk.syncDirectory(directory);
    }

    /** Whether a directory with these names in it is in the middle of a swap. */
    public static boolean isPending(List<String> names) {
        return names.stream()
                .anyMatch(name ->
                        SegmentFile.METADATA.baseOffsetOf(name, COMMITTED).isPresent());
    }

    public static void recover(Disk disk, Path directory, List<String> names) throws IOException {
        for (String name : names) {
            if (SegmentFile.METADATA.baseOffsetOf(name, COMMITTED).isPresent()) {
                Path file = directory.resolve(name);
                SegmentMetadata cleaned = SegmentMetadataFile.read(disk, file)
                        .orElseThrow(() -> new DamageException(file, "it does not match its checksum"));
                List<Long> laterPieces = names.stream()
                        .flatMap(each -> SegmentFile.METADATA.baseOffsetOf(each, STAGED).stream())
                        .toList();
                disk.syncDirectory(directory); // A process that was killed may not have synced its commit.
                finish(disk, directory, cleaned, SegmentFile.LOG.baseOffsetsAmong(names), laterPieces);
            }
        }
        for (String name : names) {
            if (name.contains(STAGED) || name.contains(COMMITTED)) { // This includes half-written .facts files.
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
        disk.rename(SegmentFile.METADATA.in(directory, base, COMMITTED), SegmentFile.METADATA.in(directory, base));
        // Otherwise the .swap file could reappear after a power cut, and commit the next pass's files.
        disk.syncDirectory(directory);
    }

    /** The {@code .facts} files are renamed last, because recovery finds the other files by them. */
    private static void unstagePieces(Disk disk, Path directory, List<Long> pieces) throws IOException {
        for (long piece : pieces) {
            for (SegmentFile kind : EnumSet.complementOf(EnumSet.of(SegmentFile.METADATA))) {
                unstage(disk, directory, kind, piece);
            }
        }
        disk.syncDirectory(directory);
        for (long piece : pieces) {
            unstage(disk, directory, SegmentFile.METADATA, piece);
        }
    }

    private static void unstage(Disk disk, Path directory, SegmentFile kind, long base) throws IOException {
        if (disk.exists(kind.in(directory, base, STAGED))) {
            disk.rename(kind.in(directory, base, STAGED), kind.in(directory, base));
        }
    }
}
