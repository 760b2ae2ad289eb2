package dev.varve.node.kafka.net;

import dev.varve.replication.net.EventLoops;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.segment.FileSlice;
import io.netty.buffer.ByteBuf;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.MessageSizeAccumulator;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.Writable;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.RecordsSend;

/** Encodes an answer into pooled buffers, with file regions between them for large runs of records. */
public final class ResponseWriter implements Writable {
    /** Below this, reading into the answer is cheaper than a system call of its own. */
    private static final int MIN_REGION_BYTES = 16 << 10;

    /** Records that stay in their segment until they are sent. */
    public record SliceRecords(FileSlice slice) implements BaseRecords {
        @Override
        public int sizeInBytes() {
            return slice.sizeInBytes();
        }

        @Override
        public RecordsSend<? extends BaseRecords> toSend() {
            throw new UnsupportedOperationException("only a ResponseWriter can send these");
        }
    }

    /** A file region, and the place in the buffer at which it belongs. */
    private record Region(int position, FileRegion file) {}

    private final List<Region> regions = new ArrayList<>(0);
    private final ByteBuf buffer;

    private ResponseWriter(int bytes) {
        buffer = EventLoops.BUFFERS.directBuffer(bytes);
    }

    static List<ReferenceCounted> encode(int correlationId, ApiMessage response, short version) {
        short headerVersion = ApiKeys.forId(response.apiKey()).responseHeaderVersion(version);
        ResponseHeaderData header = new ResponseHeaderData().setCorrelationId(correlationId);
        ObjectSerializationCache cache = new ObjectSerializationCache();
        MessageSizeAccumulator size = new MessageSizeAccumulator();
        header.addSize(size, cache, headerVersion);
        response.addSize(size, cache, version);
        ResponseWriter writer = new ResponseWriter(Integer.BYTES + size.sizeExcludingZeroCopy());
        try {
            writer.writeInt(size.totalSize());
            header.write(writer, cache, headerVersion);
            response.write(writer, cache, version);
            return writer.finish();
        } catch (RuntimeException e) {
            writer.finish().forEach(ReferenceCounted::release);
            throw e;
        }
    }

    /** Slices are cut last, because the buffer may move as it grows. */
    private List<ReferenceCounted> finish() {
        List<ReferenceCounted> all = new ArrayList<>();
        for (Region region : regions) {
            all.add(buffer.readRetainedSlice(region.position() - buffer.readerIndex()));
            all.add(region.file());
        }
        all.add(buffer);
        return all;
    }

    @Override
    public void writeRecords(BaseRecords records) {
        if (!(records instanceof SliceRecords stored)) {
            Writable.super.writeRecords(records);
            return;
        }
        FileSlice slice = stored.slice();
        int size = slice.sizeInBytes();
        try {
            if (size < MIN_REGION_BYTES || !addRegion(slice)) {
                buffer.ensureWritable(size);
                slice.copyTo(buffer.nioBuffer(buffer.writerIndex(), size));
                buffer.writerIndex(buffer.writerIndex() + size);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean addRegion(FileSlice slice) throws IOException {
        CachedFile.Lease lease = slice.file().lease();
        Optional<FileChannel> channel = lease.file().channel();
        if (channel.isEmpty()) {
            lease.close();
            return false;
        }
        FileRegion file = new SegmentRegion(channel.get(), lease, slice);
        regions.add(new Region(buffer.writerIndex(), file));
        return true;
    }

    @Override
    public void writeByte(byte value) {
        buffer.writeByte(value);
    }

    @Override
    public void writeShort(short value) {
        buffer.writeShort(value);
    }

    @Override
    public void writeInt(int value) {
        buffer.writeInt(value);
    }

    @Override
    public void writeLong(long value) {
        buffer.writeLong(value);
    }

    @Override
    public void writeDouble(double value) {
        buffer.writeDouble(value);
    }

    @Override
    public void writeByteArray(byte[] bytes) {
        buffer.writeBytes(bytes);
    }

    @Override
    public void writeByteBuffer(ByteBuffer bytes) {
        buffer.writeBytes(bytes.duplicate());
    }

    @Override
    public void writeUnsignedVarint(int value) {
        writeUnsigned(Integer.toUnsignedLong(value));
    }

    @Override
    public void writeVarint(int value) {
        writeVarlong(value);
    }

    @Override
    public void writeVarlong(long value) {
        writeUnsigned((value << 1) ^ (value >> 63));
    }

    private void writeUnsigned(long value) {
        long rest = value;
        for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
            buffer.writeByte((int) (rest & 0x7f) | 0x80);
        }
        buffer.writeByte((int) rest);
    }
}
