package dev.varve.storage.transaction;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.FileFormat;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A segment's {@code .txnindex}, as in Kafka: an {@link AbortedTransaction} for each ABORT marker in the segment. The
 * file exists only if there is one. It is derived from the batches, and recovery rebuilds what was not synced.
 *
 * <p>The checksum is 31 times that of the entries before the last, plus the last one's CRC-32C, so it can be continued
 * after a restart. The first look-up verifies the whole file, and notes the checksum after each block of entries. Later
 * ones read and verify only the blocks that they need.
 */
public final class TransactionIndex implements Closeable {
    private static final int BLOCK_ENTRIES = 128;

    /** A full block that has been verified: the offsets that its entries span, and the checksum after it. */
    private record Block(long firstOffset, long lastOffset, int checksum) {}

    private final FileCache files;
    private final Supplier<Path> path;
    private TransactionSummary summary = TransactionSummary.NONE;

    /** Null while there is no entry, so that other segments pay nothing. */
    private volatile @Nullable Entries entries;

    public TransactionIndex(FileCache files, Supplier<Path> path) {
        this.files = files;
        this.path = path;
    }

    public TransactionSummary summary() {
        return summary;
    }

    /** Notes the segment's next batch. */
    public void add(Batch batch) throws IOException {
        OpenTransactions before = summary.open();
        for (AbortedTransaction aborted : before.abortedBy(batch)) {
            append(aborted);
        }
        summary = summary.withOpen(before.after(batch));
    }

    private void append(AbortedTransaction aborted) throws IOException {
        Entries target = entries;
        if (target == null) {
            files.disk().create(path.get()).close();
            target = new Entries(files.file(path.get()));
            entries = target;
        }
        target.file.write(aborted.encode(), (long) summary.aborts() * AbortedTransaction.BYTES);
        summary = new TransactionSummary(
                summary.aborts() + 1,
                checksum(summary.checksum(), aborted.encode()),
                aborted.lastOffset(),
                summary.undecidedFrom(),
                summary.open());
    }

    /** A hole may hide the marker of any open transaction, so a later marker must not be taken for it. */
    public void skipHole() {
        summary = new TransactionSummary(
                summary.aborts(),
                summary.checksum(),
                summary.lastAbortOffset(),
                Math.min(summary.undecidedFrom(), summary.open().firstOffset()),
                OpenTransactions.NONE);
    }

    /** Says which transactions are open at this point of the segment. */
    public void assumeOpen(OpenTransactions open) {
        summary = summary.withOpen(open);
    }

    /** Keeps the entries that a stored summary counts, and drops the rest. Returns false if the file has fewer. */
    public boolean resume(TransactionSummary stored) throws IOException {
        close();
        entries = null;
        summary = stored;
        long wanted = (long) stored.aborts() * AbortedTransaction.BYTES;
        if (wanted == 0) {
            return true;
        }
        long size = files.disk().exists(path.get()) ? files.disk().size(path.get()) : 0;
        if (size < wanted) {
            return false;
        }
        Entries resumed = new Entries(files.file(path.get()));
        entries = resumed;
        if (size > wanted) {
            resumed.file.truncate(wanted);
        }
        return true;
    }

    /** Deletes a file that is left over from batches which are gone, or are about to be read again. */
    public void deleteIfEmpty() throws IOException {
        if (entries == null && files.disk().exists(path.get())) {
            files.disk().delete(path.get());
        }
    }

    /** May run on another thread. */
    public void sync() throws IOException {
        Entries written = entries;
        if (written != null) {
            written.file.sync();
        }
    }

    @Override
    public void close() throws IOException {
        Entries written = entries;
        if (written != null) {
            written.file.close();
        }
    }

    /**
     * A look-up, in the index as it is now, of the transactions that overlap a range of offsets. Any thread may run it.
     *
     * @see AbortedTransaction#overlaps
     */
    public interface Lookup {
        /**
         * The aborted transactions that have records in the range.
         *
         * @throws DamageException if the file does not match its summary, or a hole hides an outcome
         */
        List<AbortedTransaction> overlapping(long from, long to) throws IOException;
    }

    public Lookup lookup() {
        TransactionSummary now = summary;
        Entries written = entries;
        return (from, to) -> {
            if (now.undecidedFrom() < to) {
                throw undecided(path.get());
            }
            return written == null || now.lastAbortOffset() < from ? List.of() : written.overlapping(now, from, to);
        };
    }

    /** Checks every entry of a file against its summary. */
    public static void verify(FileCache files, Path path, TransactionSummary summary) throws IOException {
        if (summary.undecidedFrom() != Long.MAX_VALUE) {
            throw undecided(path);
        }
        if (summary.aborts() > 0) {
            try (CachedFile file = files.file(path)) {
                new Entries(file).overlapping(summary, Long.MAX_VALUE, 0);
            }
        }
    }

    private static DamageException undecided(Path path) {
        return new DamageException(path, "a hole in its segment hides the outcome of a transaction");
    }

    private static int checksum(int before, ByteBuffer entry) {
        return 31 * before + FileFormat.crc(entry);
    }

    private static final class Entries {
        final CachedFile file;
        private volatile List<Block> verified = List.of();

        Entries(CachedFile file) {
            this.file = file;
        }

        List<AbortedTransaction> overlapping(TransactionSummary summary, long from, long to) throws IOException {
            List<Block> known = verified;
            int usable = Math.min(known.size(), summary.aborts() / BLOCK_ENTRIES);
            List<Block> unknown = new ArrayList<>();
            List<AbortedTransaction> found = new ArrayList<>();
            int checksum = 0;
            for (int index = 0; index * BLOCK_ENTRIES < summary.aborts(); index++) {
                Block block = index < usable ? known.get(index) : null;
                if (block != null && (block.lastOffset() < from || block.firstOffset() >= to)) {
                    checksum = block.checksum();
                    continue;
                }
                int count = Math.min(BLOCK_ENTRIES, summary.aborts() - index * BLOCK_ENTRIES);
                ByteBuffer bytes = read(index * BLOCK_ENTRIES, count);
                for (int entry = 0; entry < count; entry++) {
                    checksum =
                            checksum(checksum, bytes.slice(entry * AbortedTransaction.BYTES, AbortedTransaction.BYTES));
                }
                List<AbortedTransaction> aborted = AbortedTransaction.decodeAll(bytes);
                aborted.stream().filter(each -> each.overlaps(from, to)).forEach(found::add);
                if (block != null) {
                    requireEqual(checksum, block.checksum());
                } else if (count == BLOCK_ENTRIES) {
                    long first = aborted.stream()
                            .mapToLong(AbortedTransaction::firstOffset)
                            .min()
                            .orElseThrow();
                    unknown.add(new Block(first, aborted.get(count - 1).lastOffset(), checksum));
                }
            }
            requireEqual(checksum, summary.checksum());
            if (!unknown.isEmpty()) {
                verified = Stream.concat(known.stream(), unknown.stream()).toList();
            }
            return found;
        }

        private ByteBuffer read(int first, int count) throws IOException {
            ByteBuffer bytes = ByteBuffer.allocate(count * AbortedTransaction.BYTES);
            try {
                file.read(bytes, (long) first * AbortedTransaction.BYTES);
            } catch (EOFException | NoSuchFileException e) {
                throw CachedFile.wasClosed(e)
                        ? e
                        : new DamageException(file.path(), "it is missing, or shorter than it was written");
            }
            return bytes.flip();
        }

        private void requireEqual(int checksum, int expected) throws DamageException {
            if (checksum != expected) {
                throw new DamageException(file.path(), "it does not match its checksum");
            }
        }
    }
}
