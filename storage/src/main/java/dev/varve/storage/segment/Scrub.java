package dev.varve.storage.segment;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.transaction.TransactionIndex;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.IntConsumer;

/**
 * Checks every byte of a segment and its indexes, as they were when it was created, on any thread. It opens the files
 * again, so it also notices one that was deleted while it was open.
 */
public final class Scrub {
    private final FileCache files;
    private final Path directory;
    private final SegmentMetadata metadata;
    private final int offsetEntries;
    private final int timeEntries;
    private final BatchExpectations expectations;

    /** The counts are those of the index entries that have been written. */
    Scrub(
            FileCache files,
            Path directory,
            SegmentMetadata metadata,
            int offsetEntries,
            int timeEntries,
            BatchExpectations expectations) {
        this.files = files;
        this.directory = directory;
        this.metadata = metadata;
        this.offsetEntries = offsetEntries;
        this.timeEntries = timeEntries;
        this.expectations = expectations;
    }

    public long baseOffset() {
        return metadata.baseOffset();
    }

    /**
     * Throws at the first problem, and passes each batch's size to {@code pace}. An intact segment may fail if it was
     * replaced meanwhile.
     */
    public void verify(IntConsumer pace) throws IOException {
        try (CachedFile log = files.file(pathOf(SegmentFile.LOG))) {
            ByteBuffer offsets = entries(SegmentFile.OFFSET_INDEX, offsetEntries * SparseIndex.OFFSET_ENTRY_BYTES);
            ByteBuffer times = entries(SegmentFile.TIME_INDEX, timeEntries * SparseIndex.TIME_ENTRY_BYTES);
            BatchScanner scanner = BatchScanner.bulk(log, 0, metadata.sizeInBytes())
                    .expecting(expectations, metadata.baseOffset(), metadata.endOffset());
            for (; scanner.hasBatch(); scanner.advance()) {
                Batch batch = scanner.verifiedHeader();
                long last = batch.lastOffset() - metadata.baseOffset();
                if (offsets.hasRemaining()
                        && offsets.getLong(offsets.position()) == (last << Integer.SIZE | scanner.position())) {
                    offsets.position(offsets.position() + SparseIndex.OFFSET_ENTRY_BYTES);
                }
                if (times.hasRemaining()
                        && times.getLong(times.position()) == batch.maxTimestamp()
                        && times.getInt(times.position() + Long.BYTES) == last) {
                    times.position(times.position() + SparseIndex.TIME_ENTRY_BYTES);
                }
                pace.accept(batch.sizeInBytes());
            }
            if (scanner.nextOffset() != metadata.endOffset()) {
                throw new DamageException(log.path(), "it ends too soon, at offset " + scanner.nextOffset());
            }
            requireAllMatched(offsets, SegmentFile.OFFSET_INDEX);
            requireAllMatched(times, SegmentFile.TIME_INDEX);
            TransactionIndex.verify(files, pathOf(SegmentFile.TRANSACTION_INDEX), metadata.transactions());
        }
    }

    /**
     * Finds all the holes; empty if the segment is intact. Only for a closed segment that nothing replaces meanwhile.
     */
    public Optional<SegmentCorruption> examine() throws IOException {
        try {
            verify(bytes -> {});
            return Optional.empty();
        } catch (IOException found) {
            Path path = pathOf(SegmentFile.LOG);
            String problem = found instanceof NoSuchFileException missing
                    ? missing.getFile() + " is missing"
                    : String.valueOf(found.getMessage());
            int size = files.disk().exists(path)
                    ? (int) Math.min(metadata.sizeInBytes(), files.disk().size(path))
                    : 0;
            try (CachedFile log = files.file(path)) {
                return Optional.of(new SegmentCorruption(
                        problem,
                        new BatchResync(log, size, expectations, metadata.endOffset()).holesFrom(metadata.baseOffset()),
                        false));
            }
        }
    }

    private ByteBuffer entries(SegmentFile kind, int bytes) throws IOException {
        ByteBuffer entries = ByteBuffer.allocate(bytes);
        try (DiskFile file = files.disk().open(pathOf(kind))) {
            if (file.size() < bytes) {
                throw new DamageException(pathOf(kind), "it is shorter than it was written");
            }
            file.read(entries, 0);
        }
        return entries.flip();
    }

    private void requireAllMatched(ByteBuffer entries, SegmentFile kind) throws DamageException {
        if (entries.hasRemaining()) {
            throw new DamageException(pathOf(kind), entries.position(), "the entry agrees with no batch");
        }
    }

    private Path pathOf(SegmentFile kind) {
        return kind.in(directory, metadata.baseOffset());
    }
}
