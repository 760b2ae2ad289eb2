package dev.varve.storage.segment;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.Disk;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Kafka's OffsetIndex or TimeIndex: fixed-size entries of a key and a 32-bit value, both rising.
 *
 * <pre>
 * .index      key: a batch's last offset less the base (4 bytes)   value: the batch's position
 * .timeindex  key: the largest timestamp so far (8 bytes)          value: its batch's last offset less the base
 * </pre>
 *
 * <p>Searches go through a read-only mapping. New entries gather in memory and are written in runs with plain writes,
 * so the file is never preallocated and a full disk is an error and not a SIGBUS. The index is derived data: recovery
 * rebuilds whatever was not yet written.
 */
final class SparseIndex implements Closeable {
    static final int OFFSET_ENTRY_BYTES = 8;
    static final int TIME_ENTRY_BYTES = 12;
    private static final int RUN_ENTRIES = 32;
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    record Entry(long key, int value) {}

    private final CachedFile file;
    private final int entryBytes;
    private int written;

    /** Only ever appended to or replaced, so a {@link View} can share it. */
    private ByteBuffer pending = NOTHING;

    SparseIndex(CachedFile file, int entryBytes) {
        this.file = file;
        this.entryBytes = entryBytes;
    }

    int entries() {
        return written + pending.position() / entryBytes;
    }

    void add(long key, int value) throws IOException {
        if (pending.capacity() == 0) {
            pending = ByteBuffer.allocate(RUN_ENTRIES * entryBytes);
        }
        if (entryBytes == TIME_ENTRY_BYTES) {
            pending.putLong(key);
        } else {
            pending.putInt((int) key);
        }
        if (!pending.putInt(value).hasRemaining()) {
            writePending();
        }
    }

    void writePending() throws IOException {
        if (pending.position() > 0) {
            file.write(pending.slice(0, pending.position()), (long) written * entryBytes);
            written = entries();
            pending = NOTHING;
        }
    }

    /** Keeps the file's first entries and drops the rest. Returns false if it does not have that many. */
    boolean resume(Disk disk, int entries) throws IOException {
        long wanted = (long) entries * entryBytes;
        long size = disk.exists(file.path()) ? disk.size(file.path()) : -1;
        if (size < wanted) {
            return false;
        }
        if (size > wanted) {
            file.truncate(wanted);
        }
        written = entries;
        pending = NOTHING;
        return true;
    }

    void startOver(Disk disk) throws IOException {
        if (!resume(disk, 0)) {
            create(disk);
        }
    }

    void create(Disk disk) throws IOException {
        disk.create(file.path()).close();
    }

    void sync() throws IOException {
        file.sync();
    }

    View view() {
        return new View(file, entryBytes, written, pending.slice(0, pending.position()));
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    /** A snapshot of the entries, which any thread may search. */
    record View(CachedFile file, int entryBytes, int written, ByteBuffer pending) {
        /** The last entry that passes a test which holds for a prefix of the entries. */
        Optional<Entry> last(Predicate<Entry> test) throws IOException {
            Optional<Entry> newest = search(pending, test);
            if (newest.isPresent() || written == 0) {
                return newest;
            }
            try {
                return file.readMapped(written * entryBytes, mapped -> search(mapped, test));
            } catch (NoSuchFileException e) {
                return Optional.empty(); // The look-up scans, and the scrub has the index rebuilt.
            }
        }
        /** Entries in order, beginning with the one that {@link #last} finds, or else the first. */
        List<Entry> runFromLast(Predicate<Entry> test, int most) throws IOException {
            int passingPending = passing(pending, test);
            List<Entry> run = new ArrayList<>();
            if (passingPending == 0 && written > 0) {
                run.addAll(file.readMapped(written * entryBytes, mapped -> run(mapped, passing(mapped, test), most)));
            }
            run.addAll(run(pending, passingPending, most - run.size()));
            return run;
        }

        private List<Entry> run(ByteBuffer entries, int passing, int most) {
            return IntStream.range(Math.max(0, passing - 1), entries.limit() / entryBytes)
                    .limit(most)
                    .mapToObj(index -> entryAt(entries, index))
                    .toList();
        }

        private Optional<Entry> search(ByteBuffer entries, Predicate<Entry> test) {
            int passing = passing(entries, test);
            return passing == 0 ? Optional.empty() : Optional.of(entryAt(entries, passing - 1));
        }

        private int passing(ByteBuffer entries, Predicate<Entry> test) {
            int low = 0;
            int high = entries.limit() / entryBytes;
            while (low < high) {
                int middle = (low + high) >>> 1;
                if (test.test(entryAt(entries, middle))) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return low;
        }

        private Entry entryAt(ByteBuffer entries, int index) {
            int at = index * entryBytes;
            return new Entry(
                    entryBytes == TIME_ENTRY_BYTES ? entries.getLong(at) : entries.getInt(at),
                    entries.getInt(at + entryBytes - Integer.BYTES));
        }
    }
}
