package dev.varve.replication.state;

import com.google.protobuf.ByteString;
import dev.varve.proto.state.StateRecord;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.disk.TornWrite;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The state log's bytes: a versioned header, then one frame for each fsync. A frame is its length, the
 * CRC-32C of its content, the CRC-32C of those eight bytes, and length-delimited {@code StateRecord}s.
 */
final class StateFile {
    private static final FileFormat FORMAT = new FileFormat(0x56535441, 1); // "VSTA"
    private static final int FRAME_HEADER_BYTES = 12;

    private StateFile() {}

    static ByteBuffer wholeFile(List<StateRecord> records) throws IOException {
        ByteBuffer frame = frame(records);
        ByteBuffer file = ByteBuffer.allocate(FileFormat.OVERHEAD_BYTES + frame.remaining());
        return file.put(FORMAT.wrap(ByteBuffer.allocate(0))).put(frame).flip();
    }

    static ByteBuffer frame(List<StateRecord> records) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (StateRecord record : records) {
            record.writeDelimitedTo(bytes);
        }
        byte[] content = bytes.toByteArray();
        ByteBuffer frame = ByteBuffer.allocate(FRAME_HEADER_BYTES + content.length);
        frame.putInt(content.length).putInt(FileFormat.crc(ByteBuffer.wrap(content)));
        return frame.putInt(FileFormat.crc(frame.slice(0, 8))).put(content).flip();
    }

    /** The records of all whole frames. */
    static List<StateRecord> parse(ByteBuffer file, Path path) throws IOException {
        int position = FileFormat.OVERHEAD_BYTES;
        if (FORMAT.unwrap(file.slice(0, Math.min(position, file.limit())), path).isEmpty()) {
            throw new DamageException(path, 0, "this is not the header of a state log");
        }
        List<StateRecord> records = new ArrayList<>();
        for (; isWhole(file, position); position += FRAME_HEADER_BYTES + file.getInt(position)) {
            InputStream content = ByteString.copyFrom(contentAt(file, position)).newInput();
            while (content.available() > 0) {
                records.add(StateRecord.parseDelimitedFrom(content));
            }
        }
        // The first frame is synced before the file gets its name, so it is never torn.
        if (records.isEmpty() || !isTornTail(file, position)) {
            throw new DamageException(path, position, "a frame does not match its checksum");
        }
        return records;
    }

    /** Each frame is synced before the next is written, so only the last can be torn. Dropping any other would forget a vote. */
    private static boolean isTornTail(ByteBuffer file, int position) {
        int left = file.limit() - position;
        if (left < FRAME_HEADER_BYTES
                || (hasHeader(file, position) && file.getInt(position) > left - FRAME_HEADER_BYTES)) {
            return true;
        }
        // A frame begins with zeros, which are no sign of a lost sector if its header is whole.
        int from =
                hasHeader(file, position) ? (int) Math.min(file.limit(), TornWrite.sectorEnd(position + 1L)) : position;
        return TornWrite.hasUnwrittenSector(file.slice(from, file.limit() - from), from)
                && IntStream.range(position + 1, file.limit()).noneMatch(later -> isWhole(file, later));
    }

    private static boolean hasHeader(ByteBuffer file, int at) {
        return file.limit() - at >= FRAME_HEADER_BYTES
                && file.getInt(at) > 0
                && file.getInt(at + 8) == FileFormat.crc(file.slice(at, 8));
    }

    private static boolean isWhole(ByteBuffer file, int at) {
        return hasHeader(file, at)
                && file.getInt(at) <= file.limit() - at - FRAME_HEADER_BYTES
                && file.getInt(at + 4) == FileFormat.crc(contentAt(file, at));
    }

    private static ByteBuffer contentAt(ByteBuffer file, int at) {
        return file.slice(at + FRAME_HEADER_BYTES, file.getInt(at));
    }
}
