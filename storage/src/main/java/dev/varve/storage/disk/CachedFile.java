package dev.varve.storage.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A file that a {@link FileCache} opens on demand and closes when it needs the room. Thread-safe. */
public final class CachedFile implements Closeable {
    private static final String CLOSED = "it was closed or deleted";

    private final FileCache cache;
    private final Path path;
    private final AtomicInteger leases = new AtomicInteger();

    /** Held while a mapping is read. That may wait for the disk, so writers never take this lock. */
    private final Object mappingLock = new Object();

    /** The kernel reports a failed write-back to one fsync only, so no two run at once. */
    private final Object syncLock = new Object();

    private volatile @Nullable IOException syncFailure;
    private @Nullable DiskFile file;
    private DiskFile.@Nullable Mapping mapping;
    private boolean closed;

    /** The kernel may forget a failed write-back of a file that nobody has open. */
    private volatile boolean unsynced;

    private boolean usedLately;

    CachedFile(FileCache cache, Path path) {
        this.cache = cache;
        this.path = path;
    }

    public Path path() {
        return path;
    }

    /** Whether a read failed only because it lost a race with the removal or replacement of its file. */
    public static boolean wasClosed(Throwable failure) {
        return failure instanceof NoSuchFileException gone && CLOSED.equals(gone.getReason());
    }

    /** Keeps the file open until the lease is closed, even if it is deleted meanwhile. */
    public Lease lease() throws IOException {
        Lease lease;
        boolean opening;
        synchronized (this) {
            if (closed && file == null) {
                throw new NoSuchFileException(path.toString(), null, CLOSED);
            }
            opening = file == null;
            if (file == null) {
                file = cache.disk().open(path);
            }
            leases.incrementAndGet();
            usedLately = true;
            cache.markUsed(this);
            lease = new Lease(file);
        }
        if (opening) {
            cache.trim();
        }
        return lease;
    }

    public void read(ByteBuffer target, long position) throws IOException {
        try (Lease lease = lease()) {
            lease.file().read(target, position);
        }
    }

    public void write(ByteBuffer source, long position) throws IOException {
        try (Lease lease = lease()) {
            lease.file().write(source, position);
            unsynced = true;
        }
    }

    /**
     * Once an fsync has failed, every later call fails too. The kernel may have dropped the pages, and would report
     * success.
     */
    public void sync() throws IOException {
        try (Lease lease = lease()) {
            synchronized (syncLock) {
                unsynced = false;
                requireNoFailedSync();
                try {
                    lease.file().sync();
                } catch (IOException e) {
                    syncFailure = e;
                    throw e;
                }
            }
        }
    }

    /** Like {@link #sync}, but does nothing if an earlier one has covered every write. The file may then be closed. */
    public void syncIfWritten() throws IOException {
        synchronized (syncLock) {
            requireNoFailedSync();
            if (!unsynced) {
                return;
            }
        }
        sync();
    }

    /** After a failed fsync, a read may give what was on the disk before the writes. */
    public void requireNoFailedSync() throws IOException {
        IOException failure = syncFailure;
        if (failure != null) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    public void truncate(long size) throws IOException {
        try (Lease lease = lease()) {
            synchronized (mappingLock) {
                unmap(); // Touching a mapping past the end of its file would crash the JVM.
                lease.file().truncate(size);
            }
        }
    }

    /** Lets {@code reader} see the first {@code length} bytes through a mapping, or all if there are fewer. */
    public <T> T readMapped(int length, Function<ByteBuffer, T> reader) throws IOException {
        try (Lease lease = lease()) {
            synchronized (mappingLock) {
                // Another program may have truncated the file, and a page past its end cannot be touched.
                int present = (int) Math.min(length, lease.file().size());
                if (mapping == null || mapping.bytes().capacity() < present) {
                    unmap();
                    mapping = lease.file().map(present);
                }
                return reader.apply(mapping.bytes().slice(0, present));
            }
        } catch (InternalError e) {
            // The JVM's report of a SIGBUS: the disk has failed, or the file was truncated just now.
            throw new DamageException(path, "its mapping cannot be read");
        }
    }

    /** Closes the file when its last lease ends, and never opens it again. */
    @Override
    public synchronized void close() throws IOException {
        closed = true;
        evict();
    }

    boolean isIdle() {
        return leases.get() == 0;
    }

    boolean isSynced() {
        return !unsynced;
    }

    synchronized void evictIfUnused() throws IOException {
        if (!usedLately) {
            evictIfSynced();
        }
        usedLately = false;
    }

    /** If the sync fails, the file's owner gets the error from its next {@link #sync}. The caller does not. */
    void syncAndEvict() throws IOException {
        try {
            if (unsynced) {
                sync();
            }
        } catch (IOException keptForTheOwner) {
            // The next sync reports it. If the file is closed first, recovery rewrites its tail.
        }
        evictIfSynced();
    }

    private synchronized void evictIfSynced() throws IOException {
        if (isIdle() && !unsynced) {
            evict();
        }
    }

    private synchronized void evict() throws IOException {
        DiskFile evicted = file;
        if (evicted != null && isIdle()) {
            file = null;
            cache.markClosed(this);
            try (evicted) {
                unmap();
            }
        }
    }

    private synchronized void endLease() throws IOException {
        leases.decrementAndGet();
        if (closed) {
            evict();
        }
    }

    private void unmap() throws IOException {
        DiskFile.Mapping released = mapping;
        mapping = null;
        if (released != null) {
            released.close();
        }
    }

    /** Keeps the file open while it is used. Close it exactly once. */
    public final class Lease implements Closeable {
        private final DiskFile leased;

        private Lease(DiskFile leased) {
            this.leased = leased;
        }

        public DiskFile file() {
            return leased;
        }

        @Override
        public void close() throws IOException {
            endLease();
        }
    }
}
