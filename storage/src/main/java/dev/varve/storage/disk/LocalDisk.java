package dev.varve.storage.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The machine's own file system. */
public final class LocalDisk implements Disk {
    /**
     * The files that this process has locked. Closing a second channel on one would release its lock, so none is
     * opened.
     */
    private static final Set<Path> LOCKED = ConcurrentHashMap.newKeySet();

    private final Set<StandardOpenOption> access;

    public LocalDisk() {
        this(Set.of(READ, WRITE));
    }

    private LocalDisk(Set<StandardOpenOption> access) {
        this.access = access;
    }

    /** Opens files for reading alone, so that the tools need no right to write. */
    public static LocalDisk forReading() {
        return new LocalDisk(Set.of(READ));
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return new LocalFile(file, FileChannel.open(file, access));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        return new LocalFile(file, FileChannel.open(file, READ, WRITE, CREATE, TRUNCATE_EXISTING));
    }

    @Override
    public void createDirectory(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            Files.createDirectory(directory);
        }
    }

    @Override
    public boolean exists(Path path) throws IOException {
        // Files.exists would also say no to a file that is merely unreadable.
        try {
            path.getFileSystem().provider().checkAccess(path);
            return true;
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    @Override
    public boolean isDirectory(Path path) {
        return Files.isDirectory(path);
    }

    @Override
    public List<String> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.map(entry -> entry.getFileName().toString()).sorted().toList();
        }
    }

    @Override
    public long size(Path file) throws IOException {
        return Files.size(file);
    }

    /** One system call, and no exception for each file that is about to be made. */
    @Override
    public long sizeOrZero(Path file) {
        return file.toFile().length();
    }

    @Override
    public long modifiedMs(Path file) throws IOException {
        return Files.getLastModifiedTime(file).toMillis();
    }

    @Override
    public void setModifiedMs(Path file, long timeMs) throws IOException {
        Files.setLastModifiedTime(file, FileTime.fromMillis(timeMs));
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    }

    @Override
    public void delete(Path path) throws IOException {
        Files.deleteIfExists(path);
    }

    @Override
    public void syncDirectory(Path directory) throws IOException {
        try (FileChannel channel = FileChannel.open(directory, READ)) {
            channel.force(true);
        }
    }

    @Override
    public long usableBytes(Path directory) throws IOException {
        // Files.getFileStore reads the mount table every time, so it only tells a full disk from an error: both are 0.
        long usable = directory.toFile().getUsableSpace();
        return usable > 0 ? usable : Files.getFileStore(directory).getUsableSpace();
    }

    @Override
    public long totalBytes(Path directory) {
        return directory.toFile().getTotalSpace();
    }

    /** Holds a lock on a file, which it makes if need be, until the result is closed. */
    public static Closeable lock(Path file) throws IOException {
        Path real =
                requireNonNull(file.toAbsolutePath().getParent()).toRealPath().resolve(file.getFileName());
        if (!LOCKED.add(real)) {
            throw new IOException(file + " is locked by this process");
        }
        try {
            FileChannel channel = FileChannel.open(real, CREATE, WRITE);
            if (channel.tryLock() == null) {
                channel.close();
                throw new IOException(file + " is locked by another process");
            }
            return () -> {
                if (channel.isOpen()) {
                    channel.close();
                    LOCKED.remove(real);
                }
            };
        } catch (IOException e) {
            LOCKED.remove(real);
            throw e;
        }
    }
}
