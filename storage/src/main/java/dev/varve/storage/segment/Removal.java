package dev.varve.storage.segment;

import dev.varve.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Deletes the files of segments below the log start. As in Kafka, they are renamed to {@code *.deleted} first and
 * unlinked later. Neither step syncs, because recovery deletes whatever it finds below the log start. Both may run on
 * any thread.
 */
public final class Removal {
    public static final String SUFFIX = ".deleted";

    private final Disk disk;
    private final Path directory;
    private final List<Segment> segments;

    public Removal(Disk disk, Path directory, List<Segment> segments) {
        this.disk = disk;
        this.directory = directory;
        this.segments = segments;
    }

    public List<SegmentMetadata> segments() {
        return segments.stream().map(Segment::metadata).toList();
    }

    public long sizeInBytes() {
        return segments.stream().mapToLong(Segment::sizeInBytes).sum();
    }

    /** Readers keep a file that they have open. */
    public void rename() throws IOException {
        for (Segment segment : segments) {
            segment.close();
            for (SegmentFile kind : SegmentFile.values()) {
                Path file = kind.in(directory, segment.baseOffset());
                if (disk.exists(file)) {
                    disk.rename(file, kind.in(directory, segment.baseOffset(), SUFFIX));
                }
            }
        }
    }

    public void unlink() throws IOException {
        for (Segment segment : segments) {
            for (SegmentFile kind : SegmentFile.values()) {
                disk.delete(kind.in(directory, segment.baseOffset(), SUFFIX));
            }
        }
    }
}
