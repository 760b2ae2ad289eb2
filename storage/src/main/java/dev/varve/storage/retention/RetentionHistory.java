package dev.varve.storage.retention;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * The file {@code varve.retention}: a replica's retention settings and past deletions, so that {@code varve explain}
 * can answer from the directory alone.
 *
 * <pre>
 * in a FileFormat envelope, "VRET" version 1:
 *   a count of settings (2 bytes), and each one's name and value as DataOutput.writeUTF writes them
 * then for each deletion:
 *   0 fromOffset (8)   8 toOffset (8)   16 firstMs (8)   24 lastMs (8)   32 cause (1)   33 limit (8)   41 staleTimestamp (8)
 * </pre>
 *
 * <p>It is replaced atomically, so a crash leaves the old history or the new. On a node only the tools depend on it,
 * and a corrupt file is started afresh. A standalone log keeps its log start here, and refuses to open without it.
 *
 * @param settings the retention settings that it last ran under, as far as the tools cannot assume them
 * @param deletions oldest first. Old entries are merged, to bound the file's size
 */
public record RetentionHistory(Map<String, String> settings, List<Deletion> deletions) {
    public static final String FILE_NAME = "varve.retention";
    public static final RetentionHistory NONE = new RetentionHistory(Map.of(), List.of());
    static final int MAX_DELETIONS = 64;

    private static final FileFormat FORMAT = new FileFormat(0x56524554, 1); // "VRET"

    /** The log start that the history has reached. */
    public long logStart() {
        return deletions.isEmpty() ? 0 : deletions.get(deletions.size() - 1).toOffset();
    }

    public RetentionHistory with(Map<String, String> newSettings) {
        return new RetentionHistory(newSettings, deletions);
    }

    /** Notes that the log start has moved up, past some of these segments. */
    public RetentionHistory afterMove(
            long newStart,
            DeletionReason cause,
            long limit,
            List<SegmentMetadata> segments,
            RetentionPolicy policy,
            long nowMs) {
        long stale = segments.stream()
                .filter(segment -> segment.baseOffset() < newStart
                        && segment.endOffset() > logStart()
                        && policy.arrivedExpired(segment))
                .mapToLong(SegmentMetadata::minTimestamp)
                .findFirst()
                .orElse(Batch.NO_TIMESTAMP);
        List<Deletion> all = new ArrayList<>(deletions);
        all.add(new Deletion(logStart(), newStart, nowMs, nowMs, cause, limit, stale));
        if (all.size() > MAX_DELETIONS) {
            int older = IntStream.range(0, MAX_DELETIONS / 2)
                    .filter(at -> all.get(at).hasSameCauseAs(all.get(at + 1)))
                    .findFirst()
                    .orElse(0);
            all.set(older, all.get(older).through(all.remove(older + 1)));
        }
        return new RetentionHistory(settings, List.copyOf(all));
    }

    public void write(Disk disk, Path directory) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream body = new DataOutputStream(bytes);
        body.writeShort(settings.size());
        for (Map.Entry<String, String> setting : new TreeMap<>(settings).entrySet()) {
            body.writeUTF(setting.getKey());
            body.writeUTF(setting.getValue());
        }
        for (Deletion deletion : deletions) {
            body.writeLong(deletion.fromOffset());
            body.writeLong(deletion.toOffset());
            body.writeLong(deletion.firstMs());
            body.writeLong(deletion.lastMs());
            body.writeByte(deletion.cause().code());
            body.writeLong(deletion.limit());
            body.writeLong(deletion.staleTimestamp());
        }
        disk.replace(directory.resolve(FILE_NAME), FORMAT.wrap(ByteBuffer.wrap(bytes.toByteArray())));
    }

    /** Empty if the file is damaged. */
    public static Optional<RetentionHistory> read(Disk disk, Path directory) throws IOException {
        Path file = directory.resolve(FILE_NAME);
        if (!disk.exists(file)) {
            return Optional.of(NONE);
        }
        Optional<ByteBuffer> bytes = FORMAT.unwrap(disk.readAll(file), file);
        return bytes.isEmpty() ? Optional.empty() : Optional.of(parse(bytes.get()));
    }

    private static RetentionHistory parse(ByteBuffer bytes) throws IOException {
        byte[] content = new byte[bytes.remaining()];
        bytes.get(content);
        DataInputStream body = new DataInputStream(new ByteArrayInputStream(content));
        Map<String, String> settings = new TreeMap<>();
        for (int left = body.readShort(); left > 0; left--) {
            settings.put(body.readUTF(), body.readUTF());
        }
        List<Deletion> deletions = new ArrayList<>();
        while (body.available() > 0) {
            deletions.add(new Deletion(
                    body.readLong(),
                    body.readLong(),
                    body.readLong(),
                    body.readLong(),
                    DeletionReason.ofCode(body.readByte()),
                    body.readLong(),
                    body.readLong()));
        }
        return new RetentionHistory(settings, List.copyOf(deletions));
    }
}
