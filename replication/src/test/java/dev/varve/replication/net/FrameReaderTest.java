package dev.varve.replication.net;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.ByteArrayOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FrameReaderTest {
    /** Each power of two up to a limit is as likely as any other. */
    private static Arbitrary<Integer> sizes(int maxBits) {
        return uniform(0, maxBits + 1)
                .flatMap(bits -> uniform(1, (1 << bits) + 1))
                .withoutEdgeCases();
    }

    @Provide
    Arbitrary<List<Integer>> frameSizes() {
        return sizes(22).list().ofSize(50);
    }

    @Provide
    Arbitrary<List<Integer>> writeSizes() {
        return sizes(17).list().ofSize(500);
    }

    @Property(tries = 4, shrinking = ShrinkingMode.OFF)
    void givesBackFramesOfAnySizeHoweverTheSocketSplitsThem(
            @ForAll("frameSizes") List<Integer> frameSizes, @ForAll("writeSizes") List<Integer> writeSizes)
            throws Exception {
        RandomGenerator random = new SplittableRandom(1);
        List<ByteBuffer> sent = new ArrayList<>();
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        for (int size : frameSizes) {
            byte[] frame = new byte[size];
            random.nextBytes(frame);
            sent.add(ByteBuffer.wrap(frame));
            stream.write(ByteBuffer.allocate(4).putInt(frame.length).array());
            stream.write(frame);
        }
        List<ByteBuffer> received = Collections.synchronizedList(new ArrayList<>());

        try (EventLoops loops = new EventLoops(1)) {
            Acceptor port = loops.listenForClients(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            port.accept(channel ->
                    Channels.frame(channel, new FrameReader(8 << 20), new SimpleChannelInboundHandler<ByteBuf>() {
                        @Override
                        protected void channelRead0(ChannelHandlerContext context, ByteBuf frame) {
                            received.add(ByteBuffer.wrap(ByteBufUtil.getBytes(frame)));
                        }
                    }));
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port.port())) {
                socket.setTcpNoDelay(true);
                byte[] bytes = stream.toByteArray();
                for (int at = 0, write = 0, piece; at < bytes.length; at += piece) {
                    piece = Math.min(bytes.length - at, writeSizes.get(write++ % writeSizes.size()));
                    socket.getOutputStream().write(bytes, at, piece);
                }
            }
            await().atMost(Duration.ofMinutes(1)).until(() -> received.size() == sent.size());
        }

        assertThat(received).isEqualTo(sent);
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 0, 101})
    void refusesALengthOutsideItsLimitAndAllThatFollows(int length) {
        EmbeddedChannel channel = new EmbeddedChannel(new FrameReader(100));

        assertThatThrownBy(() -> channel.writeInbound(Unpooled.buffer().writeInt(length)))
                .hasMessageContaining("a length of " + length);
        assertThat(channel.writeInbound(Unpooled.buffer().writeInt(1).writeByte(7)))
                .isFalse();
    }
}
