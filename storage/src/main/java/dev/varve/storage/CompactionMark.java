package dev.varve.storage;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.OptionalLong;

/**
 * The file that holds the offset below which a log is compacted. Its presence also says that offsets may have gaps,
 * which stays true whatever becomes of {@code cleanup.policy}.
 */
public final class CompactionMark {
    public static final String FILE_NAME = "varve.compacted";
    private static final FileFormat FORMAT = new FileFormat(0x56434d50, 1); // "VCMP"

    private CompactionMark() {}

    /** Empty if the log has no gaps. A damaged file reads as 0, which costs one pass over the whole log. */
    public static OptionalLong read(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        return disk.exists(file)
                ? OptionalLong.of(FORMAT.unwrap(disk.readAll(file), file)
                        .map(ByteBuffer::getLong)
                        .orElse(0L))
                : OptionalLong.empty();
    }

    static void write(Disk disk, Path directory, long offset) throws IOException {
        disk.replace(
                directory.resolve(FILE_NAME),
                FORMAT.wrap(ByteBuffer.allocate(Long.BYTES).putLong(0, offset)));
        disk.syncDirectory(directory);
    }
}
