package dev.varve.storage.wal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.storage.disk.FileFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What one fsync of the write-ahead log makes durable. It is stored as a length (4 bytes) and a {@link FileFormat}
 * envelope, "VWAL" version 1, around these fields:
 *
 * <pre>
 * log id (8)   sequence (8)   time (8)
 * for each entry: name length (2)   name, in UTF-8   position (4)   length (4)   bytes
 * </pre>
 *
 * @param logId random and secret, so that a record's value which looks like a frame is never taken for one
 * @param timeMs no earlier than the arrival of any of its records
 */
record WalFrame(long logId, long sequence, long timeMs, List<Entry> entries) {
    private static final FileFormat FORMAT = new FileFormat(0x5657414C, 1); // "VWAL"
    private static final int FIELD_BYTES = 3 * Long.BYTES;
    private static final int LOG_ID_AT = Integer.BYTES + FileFormat.HEADER_BYTES;
    static final int OVERHEAD_BYTES = Integer.BYTES + FileFormat.OVERHEAD_BYTES + FIELD_BYTES;

    /** Bytes of a file, which is named relative to the data directory. */
    record Entry(String name, int position, ByteBuffer bytes) {
        long end() {
            return (long) position + bytes.remaining();
        }

        int sizeInBytes() {
            return Short.BYTES + name.getBytes(UTF_8).length + 2 * Integer.BYTES + bytes.remaining();
        }
    }

    static int sizeOf(List<Entry> entries) {
        int bytes = OVERHEAD_BYTES;
        for (Entry entry : entries) {
            bytes += entry.sizeInBytes();
        }
        return bytes;
    }

    /** Followed by zeros up to that size. */
    ByteBuffer encode(int paddedBytes) {
        ByteBuffer body = ByteBuffer.allocate(sizeOf(entries));
        body.putLong(logId).putLong(sequence).putLong(timeMs);
        for (Entry entry : entries) {
            byte[] name = entry.name().getBytes(UTF_8);
            body.putShort((short) name.length).put(name);
            body.putInt(entry.position())
                    .putInt(entry.bytes().remaining())
                    .put(entry.bytes().duplicate());
        }
        ByteBuffer envelope = FORMAT.wrap(body.flip());
        return ByteBuffer.allocate(paddedBytes)
                .putInt(envelope.remaining())
                .put(envelope)
                .clear();
    }

    /** The size of the frame of this log that a block claims to begin, if it does. */
    static OptionalInt claimedSize(ByteBuffer block, long logId) {
        int bytes = block.getInt(0) + Integer.BYTES;
        return block.getLong(LOG_ID_AT) == logId && bytes >= OVERHEAD_BYTES
                ? OptionalInt.of(bytes)
                : OptionalInt.empty();
    }

    /** Empty if it is torn or damaged. */
    static Optional<WalFrame> decode(ByteBuffer frame, Path source) throws IOException {
        return FORMAT.unwrap(frame.position(Integer.BYTES), source).map(body -> {
            WalFrame decoded = new WalFrame(body.getLong(), body.getLong(), body.getLong(), new ArrayList<>());
            while (body.hasRemaining()) {
                String name = UTF_8.decode(take(body, body.getShort())).toString();
                int position = body.getInt();
                decoded.entries().add(new Entry(name, position, take(body, body.getInt())));
            }
            return decoded;
        });
    }

    private static ByteBuffer take(ByteBuffer body, int bytes) {
        ByteBuffer taken = body.slice(body.position(), bytes);
        body.position(body.position() + bytes);
        return taken;
    }
}
