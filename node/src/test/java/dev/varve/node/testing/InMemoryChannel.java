package dev.varve.node.testing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoop;
import io.netty.channel.FileRegion;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The node's end of a connection that has no socket. Unlike Netty's EmbeddedChannel it runs on a real event loop, so
 * replicas and pools may answer from their threads. Like a socket, it stops taking answers while the client reads none,
 * and delivers no requests while the node has paused reading.
 */
final class InMemoryChannel extends AbstractChannel {
    /** Stands for the socket buffers between the node and the client. */
    private static final int BUFFERED_BYTES = 64 << 10;

    private static final byte[] END = new byte[0];

    private final ChannelConfig config = new DefaultChannelConfig(this);
    private final InetSocketAddress client;
    private final ArrayDeque<byte[]> requests = new ArrayDeque<>();
    private final BlockingQueue<byte[]> answers = new LinkedBlockingQueue<>();
    private final AtomicInteger unreadBytes = new AtomicInteger();
    private volatile boolean open = true;

    InMemoryChannel(InetSocketAddress client) {
        super(null);
        this.client = client;
    }

    /** The client's end. */
    Wire.Transport transport() {
        return new Wire.Transport(new Answers(), new Requests(), () -> enqueue(END), () -> enqueue(END));
    }

    private void enqueue(byte[] bytes) {
        eventLoop().execute(() -> {
            requests.add(bytes);
            deliverRequests();
        });
    }

    private void deliverRequests() {
        while (open && config.isAutoRead() && !requests.isEmpty()) {
            byte[] bytes = requests.remove();
            if (bytes.length == 0) {
                unsafe().close(voidPromise());
            } else {
                pipeline().fireChannelRead(alloc().directBuffer(bytes.length).writeBytes(bytes));
                pipeline().fireChannelReadComplete();
            }
        }
    }

    @Override
    protected void doBeginRead() {
        eventLoop().execute(this::deliverRequests);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer unsent) throws IOException {
        while (unsent.current() != null && unreadBytes.get() < BUFFERED_BYTES) {
            byte[] bytes = unsent.current() instanceof FileRegion region
                    ? bytesOf(region)
                    : ByteBufUtil.getBytes((ByteBuf) unsent.current());
            if (bytes.length > 0) {
                unreadBytes.addAndGet(bytes.length);
                answers.add(bytes);
            }
            unsent.remove();
        }
    }

    private static byte[] bytesOf(FileRegion region) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        while (region.transferred() < region.count()) {
            region.transferTo(Channels.newChannel(bytes), region.transferred());
        }
        return bytes.toByteArray();
    }

    @Override
    protected void doClose() {
        open = false;
        answers.add(END);
    }

    private final class Requests extends OutputStream {
        @Override
        public void write(int value) {
            enqueue(new byte[] {(byte) value});
        }

        @Override
        public void write(byte[] bytes, int from, int length) {
            if (length > 0) {
                enqueue(Arrays.copyOfRange(bytes, from, from + length));
            }
        }
    }

    private final class Answers extends InputStream {
        private ByteBuffer piece = ByteBuffer.allocate(0);
        private boolean ended;

        @Override
        public int available() {
            return unreadBytes.get() + piece.remaining();
        }

        @Override
        public int read() throws IOException {
            return awaitBytes() ? piece.get() & 0xff : -1;
        }

        @Override
        public int read(byte[] into, int from, int length) throws IOException {
            if (length > 0 && !awaitBytes()) {
                return -1;
            }
            int count = Math.min(length, piece.remaining());
            piece.get(into, from, count);
            return count;
        }

        private boolean awaitBytes() throws IOException {
            if (!ended && !piece.hasRemaining()) {
                piece = ByteBuffer.wrap(nextPiece());
                ended = !piece.hasRemaining();
                unreadBytes.addAndGet(-piece.remaining());
                eventLoop().execute(unsafe()::flush);
            }
            return !ended;
        }

        private byte[] nextPiece() throws IOException {
            try {
                return Optional.ofNullable(answers.poll(Waiting.TIMEOUT.toMillis(), MILLISECONDS))
                        .orElseThrow(() -> new InterruptedIOException("the node has not answered"));
            } catch (InterruptedException e) {
                throw new IOException(e);
            }
        }
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new AbstractUnsafe() {
            @Override
            public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
                var unused = promise.setFailure(new UnsupportedOperationException("it is connected already"));
            }
        };
    }

    @Override
    protected void doBind(SocketAddress address) {
        throw new UnsupportedOperationException("it is connected already");
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return true;
    }

    @Override
    protected SocketAddress localAddress0() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }

    @Override
    protected SocketAddress remoteAddress0() {
        return client;
    }

    @Override
    public ChannelConfig config() {
        return config;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open;
    }

    @Override
    public ChannelMetadata metadata() {
        return new ChannelMetadata(false);
    }
}
