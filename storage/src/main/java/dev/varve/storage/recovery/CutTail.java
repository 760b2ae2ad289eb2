package dev.varve.storage.recovery;

import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Optional;
import java.util.UUID;

/**
 * Saves a copy of the tail that recovery is about to truncate. Corruption can look like a torn write, so the tail may
 * hold acknowledged records, and a sole replica has no other copy.
 */
final class CutTail {
    private static final int PIECE_BYTES = 256 << 10;

    private CutTail() {}

    /** Durably copies what follows the last intact batch of a segment, and the later segments, into a new directory. */
    static void keep(LogDirectory log, Segment torn, Collection<Segment> later, Path path) throws IOException {
        // The directory is renamed only once it is complete. The next attempt deletes what a crash leaves.
        Path staging = Path.of(log.asidePath("cut") + ".tmp");
        LogDirectory kept = new LogDirectory(log.files(), staging);
        kept.delete();
        try {
            log.disk().createDirectory(staging);
            Optional<UUID> topicId = log.readTopicId();
            if (topicId.isPresent()) {
                kept.writeTopicId(topicId.get());
            }
            copy(log.disk(), torn.path(), torn.sizeInBytes(), SegmentFile.LOG.in(staging, torn.endOffset()));
            for (Segment segment : later) {
                copy(log.disk(), segment.path(), 0, SegmentFile.LOG.in(staging, segment.baseOffset()));
            }
            kept.sync();
        } catch (IOException e) {
            kept.delete(); // Nothing has been cut, and the other replicas need the room.
            throw e;
        }
        log.disk().rename(staging, path);
        kept.syncParent();
    }

    private static void copy(Disk disk, Path from, int position, Path to) throws IOException {
        long size = disk.size(from);
        if (size == position) {
            return;
        }
        // The next segment has the same name as the torn bytes if those hold no whole batch.
        try (DiskFile source = disk.open(from);
                DiskFile target = disk.exists(to) ? disk.open(to) : disk.create(to)) {
            ByteBuffer piece = ByteBuffer.allocate((int) Math.min(PIECE_BYTES, size - position));
            for (long at = position; at < size; at += piece.limit()) {
                source.read(piece.clear().limit((int) Math.min(piece.capacity(), size - at)), at);
                target.write(piece.flip(), target.size());
            }
            target.sync();
        }
    }
}
