package dev.varve.storage.batch;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.OptionalInt;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.apache.kafka.common.utils.internals.ByteBufferOutputStream;

/**
 * One of Kafka's compression codecs.
 *
 * @param id as in a batch's attributes
 * @param level for gzip, lz4 and zstd; empty for the codec's default
 */
public record Codec(int id, OptionalInt level) {
    private static final List<String> NAMES = List.of("none", "gzip", "snappy", "lz4", "zstd");

    /** By its name in {@code compression.type}. */
    public static Codec named(String name, OptionalInt level) {
        return new Codec(name.equals("uncompressed") ? 0 : CompressionType.forName(name).id, level);
    }

    public static String nameOf(int id) {
        return id < NAMES.size() ? NAMES.get(id) : "unknown";
    }

    OutputStream compressInto(ByteBufferOutputStream target) {
        CompressionType type = CompressionType.forId(id);
        Compression.Builder<?> builder = level.isEmpty()
                ? Compression.of(type)
                : switch (type) {
                    case GZIP -> Compression.gzip().level(level.getAsInt());
                    case LZ4 -> Compression.lz4().level(level.getAsInt());
                    case ZSTD -> Compression.zstd().level(level.getAsInt());
                    case NONE, SNAPPY -> Compression.of(type);
                };
        return builder.build().wrapForOutput(target, Batch.MAGIC);
    }

    /** The records of a batch as they were before compression. */
    static InputStream decompressing(Batch batch, BufferSupplier buffers, int maxBytes) throws InvalidBatchException {
        if (batch.codec() == CompressionType.SNAPPY.id) {
            SnappyBlocks.checkSizes(batch.records(), maxBytes);
        }
        try {
            return Compression.of(CompressionType.forId(batch.codec()))
                    .build()
                    .wrapForInput(batch.records(), Batch.MAGIC, buffers);
        } catch (RuntimeException e) {
            throw RecordInput.undecodable(e);
        }
    }

    static ByteBuffer decompress(Batch batch) throws InvalidBatchException {
        if (batch.codec() == CompressionType.NONE.id || batch.recordCount() == 0) {
            return batch.records();
        }
        try (InputStream input = decompressing(batch, BufferSupplier.NO_CACHING, RecordInput.MAX_DECOMPRESSED_BYTES)) {
            byte[] plain = input.readNBytes(RecordInput.MAX_DECOMPRESSED_BYTES);
            if (input.read() >= 0) {
                throw RecordInput.tooLarge(RecordInput.MAX_DECOMPRESSED_BYTES);
            }
            return ByteBuffer.wrap(plain);
        } catch (IOException | RuntimeException e) {
            throw RecordInput.undecodable(e);
        }
    }
}
