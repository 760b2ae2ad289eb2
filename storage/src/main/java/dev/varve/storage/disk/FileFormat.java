package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * The envelope of Varve's own small files. Numbers are big-endian.
 *
 * <pre>
 * 0 magic (4 bytes)   4 version (2)   6 body   then a CRC-32C (4) of all that precedes it
 * </pre>
 *
 * <p>A torn or corrupt file fails the checksum and reads as absent; each format says what follows from that. An intact
 * file of another version is an error, so that a release never overwrites what a later one wrote.
 */
public record FileFormat(int magic, int version) {
    public static final int OVERHEAD_BYTES = 10;
    public static final int HEADER_BYTES = 6;

    public ByteBuffer wrap(ByteBuffer body) {
        ByteBuffer file = ByteBuffer.allocate(body.remaining() + OVERHEAD_BYTES);
        file.putInt(magic).putShort((short) version).put(body.duplicate());
        return file.putInt(crc(file.slice(0, file.position()))).flip();
    }

    /** Whether a file says that it has this version. It may be damaged all the same. */
    public boolean isVersionOf(ByteBuffer file) {
        return file.remaining() >= HEADER_BYTES && file.getShort(file.position() + Integer.BYTES) == version;
    }

    /**
     * Returns the body, or nothing if the file is torn or damaged.
     *
     * @throws IOException if the file is intact and has another version
     */
    public Optional<ByteBuffer> unwrap(ByteBuffer file, Object source) throws IOException {
        int bodyBytes = file.remaining() - OVERHEAD_BYTES;
        if (bodyBytes < 0) {
            return Optional.empty();
        }
        ByteBuffer bytes = file.slice();
        int crcAt = HEADER_BYTES + bodyBytes;
        if (bytes.getInt(0) != magic || bytes.getInt(crcAt) != crc(bytes.slice(0, crcAt))) {
            return Optional.empty();
        }
        if (bytes.getShort(4) != version) {
            throw new IOException("%s has format version %d, and this release of Varve reads version %d"
                    .formatted(source, bytes.getShort(4), version));
        }
        return Optional.of(bytes.slice(HEADER_BYTES, bodyBytes));
    }

    /** The CRC-32C of a buffer's remaining bytes, which it consumes. */
    public static int crc(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return (int) crc.getValue();
    }
}
