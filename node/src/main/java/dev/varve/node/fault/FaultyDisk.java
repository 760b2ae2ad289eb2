package dev.varve.node.fault;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.operations.Fault;
import dev.varve.replication.state.DiskSpaceGuard;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.IoAction;
import dev.varve.storage.disk.IoTask;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongSupplier;

/**
 * Wraps a real disk to make it slow, broken or full. It tracks unsynced bytes, so that a power cut can discard them.
 * Thread-safe.
 */
final class FaultyDisk implements Disk {
    private static final long UNLIMITED = Long.MAX_VALUE / 2;
    private static final long RECHECK_NANOS = 20_000_000;

    private final Disk real;
    private final LongSupplier skewMs;

    /**
     * The synced length of each file that this process has written. An overwrite is not undone, as if it had reached the
     * disk unasked; only the simulator loses those.
     */
    private final Map<Path, Long> syncedSizes = new ConcurrentHashMap<>();

    private final ReentrantReadWriteLock power = new ReentrantReadWriteLock();
    private final AtomicLong free = new AtomicLong(UNLIMITED);
    private volatile boolean full;
    private volatile boolean broken;
    private volatile long syncDelayMs;

    FaultyDisk(Disk real, LongSupplier skewMs) {
        this.real = real;
        this.skewMs = skewMs;
    }

    void inject(List<Fault> faults) {
        broken = faults.stream().anyMatch(fault -> fault.getKind() == Fault.Kind.FAIL_DISK);
        syncDelayMs = faults.stream()
                .filter(fault -> fault.getKind() == Fault.Kind.SLOW_DISK)
                .mapToLong(Fault::getMillis)
                .max()
                .orElse(0);
        boolean filled = faults.stream().anyMatch(fault -> fault.getKind() == Fault.Kind.FILL_DISK);
        if (filled != full) {
            free.set(filled ? 0 : UNLIMITED);
            full = filled;
        }
    }

    /** Every later use of the disk blocks for ever. */
    @SuppressWarnings("LockNotBeforeTry")
    void blockForever() {
        power.writeLock().lock();
    }

    /** Truncates each file to its synced length, and returns the number of bytes discarded. */
    long discardUnsynced() throws IOException {
        long discarded = 0;
        for (Map.Entry<Path, Long> synced : syncedSizes.entrySet()) {
            if (real.exists(synced.getKey())) {
                try (DiskFile file = real.open(synced.getKey())) {
                    boolean reserveFile = synced.getKey().endsWith(DiskSpaceGuard.FILE_NAME);
                    discarded += reserveFile ? 0 : Math.max(0, file.size() - synced.getValue());
                    file.truncate(synced.getValue());
                }
            }
        }
        return discarded;
    }

    private <T> T use(IoTask<T> operation) throws IOException {
        power.readLock().lock();
        try {
            if (broken) {
                throw new IOException("Input/output error");
            }
            return operation.run();
        } finally {
            power.readLock().unlock();
        }
    }

    private void run(IoAction operation) throws IOException {
        use(() -> {
            operation.run();
            return true;
        });
    }

    /** Sleeps in short steps, so that healing ends the delay at once. */
    private void awaitSlowSync() {
        for (long began = System.nanoTime(); System.nanoTime() - began < MILLISECONDS.toNanos(syncDelayMs); ) {
            LockSupport.parkNanos(Math.min(RECHECK_NANOS, MILLISECONDS.toNanos(syncDelayMs)));
        }
    }

    private void release(Path file) throws IOException {
        syncedSizes.remove(file);
        if (full && Files.isRegularFile(file)) {
            free.addAndGet(real.size(file));
        }
    }

    @Override
    public DiskFile open(Path file) throws IOException {
        return use(() -> new FaultyFile(file, real.open(file)));
    }

    @Override
    public DiskFile create(Path file) throws IOException {
        return use(() -> {
            release(file);
            return new FaultyFile(file, real.create(file));
        });
    }

    @Override
    public void createDirectory(Path directory) throws IOException {
        run(() -> real.createDirectory(directory));
    }

    @Override
    public boolean exists(Path path) throws IOException {
        return use(() -> real.exists(path));
    }

    @Override
    public boolean isDirectory(Path path) throws IOException {
        return use(() -> real.isDirectory(path));
    }

    @Override
    public List<String> list(Path directory) throws IOException {
        return use(() -> real.list(directory));
    }

    @Override
    public long size(Path file) throws IOException {
        return use(() -> real.size(file));
    }

    @Override
    public long modifiedMs(Path file) throws IOException {
        return use(() -> real.modifiedMs(file) + skewMs.getAsLong());
    }

    @Override
    public void setModifiedMs(Path file, long timeMs) throws IOException {
        use(() -> {
            real.setModifiedMs(file, timeMs - skewMs.getAsLong());
            return file;
        });
    }

    @Override
    public long totalBytes(Path directory) throws IOException {
        return use(() -> real.totalBytes(directory));
    }

    @Override
    public long usableBytes(Path directory) throws IOException {
        return use(() -> Math.min(free.get(), real.usableBytes(directory)));
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        run(() -> {
            release(to);
            real.rename(from, to);
            Optional.ofNullable(syncedSizes.remove(from)).ifPresent(size -> syncedSizes.put(to, size));
        });
    }

    @Override
    public void delete(Path path) throws IOException {
        run(() -> {
            release(path);
            real.delete(path);
        });
    }

    @Override
    public void syncDirectory(Path directory) throws IOException {
        awaitSlowSync();
        run(() -> real.syncDirectory(directory));
    }

    private final class FaultyFile implements DiskFile {
        private final Path path;
        private final DiskFile file;

        FaultyFile(Path path, DiskFile file) {
            this.path = path;
            this.file = file;
        }

        @Override
        public long size() throws IOException {
            return use(file::size);
        }

        @Override
        public void read(ByteBuffer target, long position) throws IOException {
            run(() -> file.read(target, position));
        }

        @Override
        public void write(ByteBuffer source, long position) throws IOException {
            run(() -> {
                long growth = full ? Math.max(0, position + source.remaining() - file.size()) : 0;
                if (free.getAndUpdate(left -> left >= growth ? left - growth : left) < growth) {
                    throw new IOException("No space left on device");
                }
                if (!syncedSizes.containsKey(path)) {
                    syncedSizes.putIfAbsent(path, file.size());
                }
                file.write(source, position);
            });
        }

        @Override
        public void truncate(long size) throws IOException {
            run(() -> {
                file.truncate(size);
                syncedSizes.computeIfPresent(path, (same, synced) -> Math.min(synced, size));
            });
        }

        @Override
        public void sync() throws IOException {
            awaitSlowSync();
            run(() -> {
                long size = file.size();
                file.sync();
                syncedSizes.computeIfPresent(path, (same, synced) -> Math.max(synced, size));
            });
        }

        @Override
        public Mapping map(int length) throws IOException {
            return use(() -> file.map(length));
        }

        @Override
        public Optional<FileChannel> channel() {
            return file.channel();
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }
}
