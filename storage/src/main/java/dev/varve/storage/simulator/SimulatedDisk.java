package dev.varve.storage.simulator;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.TornWrite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A disk in memory that keeps only what POSIX promises. At a power cut each unsynced sector, file
 * size and directory entry survives or not on its own. For one thread.
 */
public final class SimulatedDisk implements Disk {
    public static final Path ROOT = Path.of("/data");

    /** Ends the simulated process in the middle of whatever it was doing. */
    public static final class Crash extends Error {
        private static final long serialVersionUID = 1L;

        Crash() {
            super("simulated crash", null, false, false);
        }
    }

    private static final class Directory {
        Map<String, Object> entries = new TreeMap<>();
        Map<String, Object> durable = new TreeMap<>();
        final List<Consumer<Map<String, Object>>> unsynced = new ArrayList<>();

        void change(Consumer<Map<String, Object>> change) {
            change.accept(entries);
            unsynced.add(change);
        }

        void sync() {
            unsynced.forEach(change -> change.accept(durable));
            unsynced.clear();
        }
    }

    /** For the files' times. */
    public LongSupplier clock = () -> 0;

    private final Directory root = new Directory();

    /** Caches path look-ups, which would otherwise take much of a long run's time. */
    private final Map<Path, Object> found = new HashMap<>();

    private final RandomGenerator random;
    private long changesUntilCrash = Long.MAX_VALUE;
    private boolean syncsFail;
    private boolean measuringFails;
    private long capacity = Long.MAX_VALUE;
    private long bytesRead;
    private long writeFaults;
    private int openFiles;
    private int mappings;

    public SimulatedDisk(RandomGenerator random) {
        this.random = random;
    }

    /** Lets this many changes through, and throws {@link Crash} from the next and all after it. */
    public void crashAfter(long changes) {
        changesUntilCrash = changes;
    }

    public void failMeasuring(boolean failing) {
        measuringFails = failing;
    }

    public void failSyncs(boolean failing) {
        syncsFail = failing;
    }

    /** Fills the disk until only this much is free. What is freed after that can be used again. */
    public void leaveRoom(long bytes) {
        capacity = bytes == Long.MAX_VALUE ? bytes : bytesIn(root) + bytes;
    }

    public long usedBytes() {
        return bytesIn(root);
    }

    private static long bytesIn(Directory directory) {
        return directory.entries.values().stream()
                .mapToLong(entry -> entry instanceof Directory child ? bytesIn(child) : ((FileContent) entry).size())
                .sum();
    }

    @Override
    public long totalBytes(Path directory) {
        return capacity;
    }

    @Override
    public long usableBytes(Path directory) throws IOException {
        if (measuringFails) {
            throw new IOException("Input/output error");
        }
        return capacity == Long.MAX_VALUE ? 1L << 40 : Math.max(0, capacity - bytesIn(root));
    }

    /** Bit rot: silently flips bits of a byte, on the disk and in the page cache. */
    public void rot(Path file, int position, int bits) throws IOException {
        find(file, FileContent.class).rot(position, bits);
    }

    /** Durably removes a file or a whole directory. */
    public void lose(Path path) throws IOException {
        Directory parent = parentOf(path);
        parent.change(entries -> entries.remove(name(path)));
        parent.sync();
        found.clear();
    }

    /** Ends the process. The page cache survives. */
    public void killProcess() {
        changesUntilCrash = Long.MAX_VALUE;
        openFiles = 0;
        mappings = 0;
    }

    public void cutPower() {
        writeFaults++;
        killProcess();
        found.clear();
        cutPower(root);
    }

    /** Makes the next power cut the worst one, in which nothing survives that was not synced. */
    public void dropUnsynced() {
        found.clear();
        dropUnsynced(root);
    }

    private static void dropUnsynced(Directory directory) {
        directory.unsynced.clear();
        directory.entries = new TreeMap<>(directory.durable);
        for (Object entry : directory.entries.values()) {
            if (entry instanceof Directory child) {
                dropUnsynced(child);
            } else {
                ((FileContent) entry).dropUnsynced();
            }
        }
    }

    private void cutPower(Directory directory) {
        directory.entries = new TreeMap<>(directory.durable);
        directory.unsynced.stream()
                .filter(change -> random.nextBoolean())
                .forEach(change -> change.accept(directory.entries));
        directory.unsynced.clear();
        directory.durable = new TreeMap<>(directory.entries);
        for (Object entry : directory.entries.values()) {
            if (entry instanceof Directory child) {
                cutPower(child);
            } else {
                ((FileContent) entry).cutPower(random);
            }
        }
    }

    /** Counts the power cuts, the crashes within a change, and the failed writes and fsyncs. */
    public long writeFaults() {
        return writeFaults;
    }

    public long bytesRead() {
        return bytesRead;
    }

    public int openFiles() {
        return openFiles;
    }

    public int mappings() {
        return mappings;
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return new OpenFile(find(file, FileContent.class));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        beforeChange();
        if (exists(file)) {
            find(file, FileContent.class).truncate(0);
        } else {
            put(file, new FileContent());
        }
        find(file, FileContent.class).modifiedMs = clock.getAsLong();
        return open(file);
    }

    @Override
    public void createDirectory(Path directory) throws IOException {
        beforeChange();
        if (!exists(directory)) {
            put(directory, new Directory());
        }
    }

    @Override
    public boolean exists(Path path) {
        return lookUp(path) != null;
    }

    @Override
    public boolean isDirectory(Path path) {
        return lookUp(path) instanceof Directory;
    }

    @Override
    public List<String> list(Path directory) throws IOException {
        return List.copyOf(find(directory, Directory.class).entries.keySet());
    }

    @Override
    public long size(Path file) throws IOException {
        return find(file, FileContent.class).size();
    }

    @Override
    public long modifiedMs(Path file) throws IOException {
        return find(file, FileContent.class).modifiedMs;
    }

    @Override
    public void setModifiedMs(Path file, long timeMs) throws IOException {
        find(file, FileContent.class).modifiedMs = timeMs;
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        beforeChange();
        Object moved = find(from, Object.class);
        parentOf(from).change(entries -> {
            entries.remove(name(from));
            entries.put(name(to), moved);
        });
        forget(from, moved);
        found.remove(to);
    }

    @Override
    public void delete(Path path) throws IOException {
        beforeChange();
        Object entry = lookUp(path);
        if (entry != null) {
            parentOf(path).change(entries -> entries.remove(name(path)));
            forget(path, entry);
        }
    }

    @Override
    public void syncDirectory(Path directory) throws IOException {
        beforeSync();
        find(directory, Directory.class).sync();
    }

    private void forget(Path path, Object entry) {
        if (entry instanceof Directory) {
            found.clear();
        }
        found.remove(path);
    }

    private void put(Path path, Object entry) throws IOException {
        parentOf(path).change(entries -> entries.put(name(path), entry));
    }

    private Directory parentOf(Path path) throws IOException {
        return find(Objects.requireNonNull(path.getParent()), Directory.class);
    }

    private <T> T find(Path path, Class<T> kind) throws IOException {
        Object entry = lookUp(path);
        if (entry == null || !kind.isInstance(entry)) {
            throw new NoSuchFileException(path.toString());
        }
        return kind.cast(entry);
    }

    private @Nullable Object lookUp(Path path) {
        if (path.equals(ROOT)) {
            return root;
        }
        Object known = found.get(path);
        if (known == null && path.getParent() != null && lookUp(path.getParent()) instanceof Directory parent) {
            known = parent.entries.get(name(path));
            if (known != null) {
                found.put(path, known);
            }
        }
        return known;
    }

    private static String name(Path path) {
        return String.valueOf(path.getFileName());
    }

    private void beforeChange() {
        if (changesUntilCrash <= 0) {
            writeFaults++;
            throw new Crash();
        }
        changesUntilCrash--;
    }

    private void beforeSync() throws IOException {
        beforeChange();
        if (syncsFail) {
            writeFaults++;
            throw new IOException("Input/output error");
        }
    }

    private final class OpenFile implements DiskFile {
        private final FileContent content;
        private boolean closed;

        OpenFile(FileContent content) {
            this.content = content;
            openFiles++;
        }

        private FileContent content() throws IOException {
            if (closed) {
                throw new ClosedChannelException();
            }
            return content;
        }

        @Override
        public long size() throws IOException {
            return content().size();
        }

        @Override
        public void read(ByteBuffer target, long position) throws IOException {
            bytesRead += target.remaining();
            target.put(content().range(position, target.remaining()));
        }

        @Override
        public void write(ByteBuffer source, long position) throws IOException {
            content.modifiedMs = clock.getAsLong();
            if (changesUntilCrash == 0 && source.hasRemaining()) {
                // A signal can end a write between two pages.
                long end = TornWrite.sectorEnd(position + random.nextInt(source.remaining()));
                content()
                        .write(
                                source.slice(source.position(), (int) Math.min(source.remaining(), end - position)),
                                (int) position);
                changesUntilCrash--;
            }
            beforeChange();
            long fits = content().size() + usableBytes(ROOT) - position;
            if (fits < source.remaining()) {
                content().write(source.slice(source.position(), (int) Math.max(0, fits)), (int) position);
                writeFaults++;
                throw new IOException("No space left on device");
            }
            content().write(source, (int) position);
        }

        @Override
        public void truncate(long size) throws IOException {
            beforeChange();
            content().truncate((int) size);
            content.modifiedMs = clock.getAsLong();
        }

        @Override
        public void sync() throws IOException {
            if (syncsFail) {
                content().failSync();
            }
            beforeSync();
            content().sync();
        }

        @Override
        public Mapping map(int length) throws IOException {
            ByteBuffer mapped = content().range(0, length);
            mappings++;
            return new Mapping() {
                @Override
                public ByteBuffer bytes() {
                    return mapped;
                }

                @Override
                public void close() {
                    mappings--;
                }
            };
        }

        @Override
        public void close() {
            if (!closed) {
                closed = true;
                openFiles--;
            }
        }
    }
}
