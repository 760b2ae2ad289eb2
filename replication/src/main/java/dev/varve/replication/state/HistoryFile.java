package dev.varve.replication.state;

import static java.util.Objects.requireNonNull;

import dev.varve.proto.history.HistoryBatch;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/**
 * The file {@code varve.history}: batches of events, each a length (4 bytes) and a {@link FileFormat} envelope, "VHST" version
 * 1, around a {@link HistoryBatch}. It ends at the first batch that is torn or damaged. It is only ever streamed, since
 * thousands of replicas share it.
 */
record HistoryFile(Disk disk, Path path) {
    private static final FileFormat FORMAT = new FileFormat(0x56485354, 1); // "VHST"
    private static final int MAX_BATCH_BYTES = 8 << 20;
    static final int MAX_BATCH_EVENTS = 1000;

    interface Visitor {
        void visit(HistoryEvent event) throws IOException;
    }

    /** Reads at most {@code limit} bytes, and returns the length of the intact part. It throws if a later release has written the file. */
    long forEach(long limit, Visitor visitor) throws IOException {
        if (!disk.exists(path)) {
            return 0;
        }
        try (DiskFile file = disk.open(path)) {
            long position = 0;
            for (long size = Math.min(limit, file.size()); size - position >= Integer.BYTES; ) {
                ByteBuffer prefix = ByteBuffer.allocate(Integer.BYTES);
                file.read(prefix, position);
                int length = prefix.getInt(0);
                if (length < 0 || length > Math.min(MAX_BATCH_BYTES, size - position - Integer.BYTES)) {
                    break;
                }
                ByteBuffer bytes = ByteBuffer.allocate(length);
                file.read(bytes, position + Integer.BYTES);
                Optional<ByteBuffer> body = FORMAT.unwrap(bytes.flip(), path);
                if (body.isEmpty()) {
                    break;
                }
                for (HistoryEvent event : HistoryBatch.parseFrom(body.get()).getEventsList()) {
                    visitor.visit(event);
                }
                position += Integer.BYTES + length;
            }
            return position;
        }
    }

    /** Returns the position after them. */
    static long write(DiskFile file, long position, List<HistoryEvent> events) throws IOException {
        long end = position;
        for (int from = 0; from < events.size(); from += MAX_BATCH_EVENTS) {
            ByteBuffer batch = FORMAT.wrap(ByteBuffer.wrap(HistoryBatch.newBuilder()
                    .addAllEvents(events.subList(from, Math.min(events.size(), from + MAX_BATCH_EVENTS)))
                    .build()
                    .toByteArray()));
            ByteBuffer frame = ByteBuffer.allocate(Integer.BYTES + batch.remaining())
                    .putInt(batch.remaining())
                    .put(batch)
                    .flip();
            int length = frame.remaining();
            file.write(frame, end);
            end += length;
        }
        return end;
    }

    /** Replaces the file by the events that pass, so that a crash leaves the old or the new. Returns its length. */
    long rewrite(Predicate<HistoryEvent> keep) throws IOException {
        Path staging = path.resolveSibling(path.getFileName() + ".tmp");
        AtomicLong end = new AtomicLong();
        try (DiskFile file = disk.create(staging)) {
            List<HistoryEvent> batch = new ArrayList<>();
            forEach(Long.MAX_VALUE, event -> {
                if (keep.test(event) && batch.add(event) && batch.size() == MAX_BATCH_EVENTS) {
                    end.set(write(file, end.get(), batch));
                    batch.clear();
                }
            });
            end.set(write(file, end.get(), batch));
            file.sync();
        }
        disk.rename(staging, path);
        disk.syncDirectory(requireNonNull(path.getParent()));
        return end.get();
    }
}
