package dev.varve.node.report.segment;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.replication.Failures;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One page of a segment for the console: batches with their records, and the index entries from the same offset on.
 *
 * @param nextOffset where the next page begins, unless this is the last
 * @param problem why the page ends early
 */
public record SegmentPage(
        String file,
        long baseOffset,
        long endOffset,
        List<Entry> batches,
        int offsetIndexSize,
        List<Location.OffsetEntry> offsetIndex,
        int timeIndexSize,
        List<Location.TimeEntry> timeIndex,
        @Nullable Long nextOffset,
        @Nullable String problem) {
    private static final int MAX_ROWS = 50;
    private static final int MAX_HEADERS = 16;
    private static final int MAX_FIELD_BYTES = 1024;
    private static final Pattern BINARY = Pattern.compile("[\\p{Cc}&&[^\\t\\r\\n]]");

    public record Entry(DumpLine batch, List<Content> records) {}

    /** Only the first of {@code headerCount} headers are listed. */
    public record Content(
            long offset,
            long timestamp,
            @Nullable Field key,
            @Nullable Field value,
            int headerCount,
            List<Header> headers) {}

    public record Header(@Nullable Field key, @Nullable Field value) {}

    /** The first part of a key or value that is {@code bytes} long, as either text or hex. */
    public record Field(
            int bytes, @Nullable String text, @Nullable String hex, boolean truncated) {}

    /** The page that starts at this offset, or at the next record after it. */
    public static SegmentPage of(SegmentReader reader, long fromOffset) throws IOException {
        SegmentMetadata metadata = reader.metadata();
        String file = SegmentFile.LOG.in(Path.of(""), metadata.baseOffset()).toString();
        long from = Math.max(fromOffset, metadata.baseOffset());
        List<Entry> batches = new ArrayList<>();
        Long next = null;
        String problem = null;
        try {
            next = read(reader, file, from, batches);
        } catch (DamageException | InvalidBatchException e) {
            problem = Failures.describe(e);
        }
        return new SegmentPage(
                file,
                metadata.baseOffset(),
                metadata.endOffset(),
                batches,
                metadata.indexes().offsetEntries(),
                reader.offsetEntriesNear(from, MAX_ROWS).stream()
                        .map(entry -> new Location.OffsetEntry(entry.offset(), entry.key()))
                        .toList(),
                metadata.indexes().timeEntries(),
                reader.timeEntriesNear(from, MAX_ROWS).stream()
                        .map(entry -> new Location.TimeEntry(entry.key(), entry.offset()))
                        .toList(),
                next,
                problem);
    }

    private static @Nullable Long read(SegmentReader reader, String file, long from, List<Entry> batches)
            throws IOException, InvalidBatchException {
        int rows = 0;
        BatchScanner scanner = reader.scannerAt(from);
        for (; scanner.hasBatch(); scanner.advance()) {
            Batch batch = scanner.whole();
            if (rows >= MAX_ROWS) {
                return batch.baseOffset();
            }
            List<Content> contents = new ArrayList<>();
            batches.add(new Entry(DumpLine.of(file, scanner.position(), batch, true, null), contents));
            for (Records records = new Records(batch); records.next(); ) {
                if (records.offset() >= from) {
                    if (rows++ == MAX_ROWS) {
                        return records.offset();
                    }
                    contents.add(contentOf(records));
                }
            }
            rows += contents.isEmpty() ? 1 : 0;
        }
        if (scanner.position() < reader.metadata().sizeInBytes()) {
            return scanner.nextOffset();
        } // A hole follows.
        return null;
    }

    private static Content contentOf(Records record) throws InvalidBatchException {

        return new Content(
                record.offset(),
                record.timestamp(),
                fieldOf(record.key()),
                fieldOf(record.value()),
                record.headerCount(),
                record.headers(MAX_HEADERS).stream()
                        .map(header -> new Header(fieldOf(header.name()), fieldOf(header.value())))
                        .toList());
    }

    static @Nullable Field fieldOf(@Nullable ByteBuffer bytes) {
        if (bytes == null) {
            return null;
        }
        byte[] start = new byte[Math.min(bytes.remaining(), MAX_FIELD_BYTES)];
        bytes.get(bytes.position(), start);
        boolean truncated = start.length < bytes.remaining();
        CharBuffer text = CharBuffer.allocate(start.length);
        // Truncation may split a multi-byte character, which does not make the value binary.
        boolean isText = !UTF_8.newDecoder()
                        .decode(ByteBuffer.wrap(start), text, !truncated)
                        .isError()
                && !BINARY.matcher(text.flip()).find();
        return new Field(
                bytes.remaining(),
                isText ? text.toString() : null,
                isText ? null : HexFormat.of().formatHex(start),
                truncated);
    }
}
