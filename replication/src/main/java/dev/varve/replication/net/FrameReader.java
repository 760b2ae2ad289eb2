package dev.varve.replication.net;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.handler.codec.CorruptedFrameException;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Splits a stream into frames that each follow their 32-bit length. Small frames are slices of the
 * read buffer. A large one gets a buffer of its own, which the socket then reads straight into.
 */
public final class FrameReader extends ChannelInboundHandlerAdapter {
    private static final int READ_BYTES = 32 << 10;

    /** A frame's buffer starts no larger than this, so that a length prefix alone allocates little memory. */
    private static final int FIRST_PIECE_BYTES = (1 << 20) + READ_BYTES;

    private final LongConsumer onHeld;
    private int maxFrameBytes;
    private int heldBytes;
    private long bytesRead;
    private int length;
    private int lengthBytesRead;
    private @Nullable ByteBuf partial;

    /** The view of {@link #partial}'s free space that the socket was last given. */
    private @Nullable ByteBuf readTarget;

    private boolean broken;

    public FrameReader(int maxFrameBytes) {
        this(maxFrameBytes, bytes -> {});
    }

    /** {@code onHeld} is told how many bytes the buffer of an incomplete frame has grown or shrunk by. */
    public FrameReader(int maxFrameBytes, LongConsumer onHeld) {
        this.onHeld = onHeld;
        this.maxFrameBytes = maxFrameBytes;
    }

    public void allowFramesUpTo(int bytes) {
        maxFrameBytes = bytes;
    }

    public boolean isMidFrame() {
        return partial != null || lengthBytesRead > 0;
    }

    public long bytesRead() {
        return bytesRead;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        // Behind TLS, what the socket reads is not the frame.
        if (context.pipeline().get(SslHandler.class) == null) {
            context.channel().config().setRecvByteBufAllocator(new IntoFrame());
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        reportHeld();
        context.fireChannelReadComplete();
    }

    private void reportHeld() {
        int now = partial == null ? 0 : partial.capacity();
        int change = now - heldBytes;
        heldBytes = now;
        if (change != 0) {
            onHeld.accept(change);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf input = (ByteBuf) message;
        bytesRead += input.readableBytes();
        try {
            if (partial != null && isReadTarget(input)) {
                partial.writerIndex(partial.writerIndex() + input.readableBytes());
                deliverIfWhole(context, partial);
                return;
            }
            while (input.isReadable() && !broken) {
                consume(context, input);
            }
        } finally {
            readTarget = null;
            input.release();
        }
    }

    @SuppressWarnings("ReferenceEquality") // Equal buffers have equal content, and this needs the same buffer.
    private boolean isReadTarget(ByteBuf input) {
        return input == readTarget;
    }

    private void consume(ChannelHandlerContext context, ByteBuf input) {
        if (partial != null) {
            ByteBuf frame = withRoom(partial);
            frame.writeBytes(input, Math.min(input.readableBytes(), frame.writableBytes()));
            deliverIfWhole(context, frame);
            return;
        }
        length = length << 8 | input.readUnsignedByte();
        if (++lengthBytesRead < Integer.BYTES) {
            return;
        }
        lengthBytesRead = 0;
        if (length <= 0 || length > maxFrameBytes) {
            broken = true;
            throw new CorruptedFrameException(
                    "a frame states a length of %d bytes, and the limit is %d".formatted(length, maxFrameBytes));
        }
        if (input.readableBytes() >= length) {
            context.fireChannelRead(input.readRetainedSlice(length));
        } else {
            partial = context.alloc().directBuffer(Math.min(length, FIRST_PIECE_BYTES), length);
        }
    }

    private ByteBuf withRoom(ByteBuf frame) {
        return frame.isWritable() ? frame : frame.capacity((int) Math.min(length, 2L * frame.capacity()));
    }

    private void deliverIfWhole(ChannelHandlerContext context, ByteBuf frame) {
        if (frame.readableBytes() == length) {
            partial = null;
            reportHeld();
            context.fireChannelRead(frame);
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        ReferenceCountUtil.release(partial);
        partial = null;
        reportHeld();
    }

    private final class IntoFrame extends DefaultMaxMessagesRecvByteBufAllocator {
        @Override
        @SuppressWarnings("deprecation") // Netty deprecates the return type, and still requires it.
        public Handle newHandle() {
            return new MaxMessageHandle() {
                @Override
                public ByteBuf allocate(ByteBufAllocator allocator) {
                    if (partial == null || length - partial.readableBytes() < READ_BYTES) {
                        return allocator.directBuffer(READ_BYTES);
                    }
                    ByteBuf frame = withRoom(partial);
                    readTarget = frame.slice(frame.writerIndex(), frame.writableBytes())
                            .retain()
                            .clear();
                    return readTarget;
                }

                @Override
                public int guess() {
                    return READ_BYTES;
                }
            };
        }
    }
}
