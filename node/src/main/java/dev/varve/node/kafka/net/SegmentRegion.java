package dev.varve.node.kafka.net;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.segment.FileSlice;
import io.netty.buffer.ByteBuf;
import io.netty.channel.DefaultFileRegion;
import io.netty.handler.stream.ChunkedInput;
import io.netty.handler.stream.ChunkedNioFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;

/** A range of a segment file that is sent with sendfile. Its lease keeps the file open until then. */
final class SegmentRegion extends DefaultFileRegion {
    private static final int CHUNK_BYTES = 64 << 10;

    private final FileChannel channel;
    private final CachedFile.Lease lease;

    SegmentRegion(FileChannel channel, CachedFile.Lease lease, FileSlice slice) {
        super(channel, slice.position(), slice.sizeInBytes());
        this.channel = channel;
        this.lease = lease;
    }

    /** For TLS, which must see the bytes. They are read only as the socket takes them. */
    ChunkedInput<ByteBuf> inChunks() {
        try {
            return new ChunkedNioFile(channel, position(), count(), CHUNK_BYTES) {
                @Override
                public void close() {
                    if (refCnt() > 0) {
                        release();
                    }
                }
            };
        } catch (IOException e) {
            release();
            throw new UncheckedIOException(e);
        }
    }

    /** Releases the lease. The inherited method would close the channel, which belongs to the file cache. */
    @Override
    protected void deallocate() {
        try {
            lease.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
