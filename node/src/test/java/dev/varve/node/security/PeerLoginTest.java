package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.varve.node.config.ListenerSecurity.Login;
import dev.varve.node.config.ServerConfig;
import dev.varve.proto.common.Endpoint;
import dev.varve.proto.peer.PeerLogin;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Both ends of the login between nodes, on channels in memory. */
class PeerLoginTest {
    private static final String USERS =
            "username=node password=\"hunter2\" user_ann=ann-secret user_root=root-secret user_zoé=\"é,=\"";
    private static final PeerAuthenticator NODE = node("PLAIN", USERS);

    private final ByteArrayOutputStream wire = new ByteArrayOutputStream();

    private static PeerAuthenticator node(String mechanism, String options) {
        String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
        ServerConfig config = ServerConfig.of(Map.of(
                "listener.security.protocol.map",
                "CONTROLLER:SASL_PLAINTEXT",
                "sasl.mechanism.controller.protocol",
                mechanism,
                "listener.name.controller." + mechanism.toLowerCase(Locale.ROOT) + ".sasl.jaas.config",
                "org.apache.kafka.common.security." + module + " required " + options + ";",
                "super.users",
                "User:root;User:zoé;User:unlisted"));
        return new PeerSaslAuthenticator(config, new Credentials(config), Runnable::run);
    }

    private static EmbeddedChannel open(PeerAuthenticator node, @Nullable Endpoint dialled) throws Exception {
        EmbeddedChannel channel = new EmbeddedChannel(false, false);
        node.secure(channel, dialled);
        channel.register();
        return channel;
    }

    private static EmbeddedChannel dial(PeerAuthenticator node) throws Exception {
        EmbeddedChannel channel = open(node, Endpoint.getDefaultInstance());
        var unused = channel.writeAndFlush(Unpooled.copiedBuffer("hello", UTF_8));
        return channel;
    }

    /** Byte by byte, which TCP may do too. */
    private void carry(EmbeddedChannel from, EmbeddedChannel to) {
        from.advanceTimeBy(1, SECONDS);
        from.runPendingTasks();
        for (ByteBuf sent = from.readOutbound(); sent != null; sent = from.readOutbound()) {
            for (byte each : ByteBufUtil.getBytes(sent)) {
                wire.write(each);
                if (to.isOpen()) {
                    to.writeInbound(Unpooled.wrappedBuffer(new byte[] {each}));
                }
            }
        }
    }

    private static String passedOn(EmbeddedChannel channel) {
        return channel.inboundMessages().stream()
                .map(bytes -> ((ByteBuf) bytes).toString(UTF_8))
                .reduce("", String::concat);
    }

    private static ByteBuf frame(String token) {
        byte[] login = PeerLogin.newBuilder()
                .setVersion(1)
                .setToken(ByteString.copyFromUtf8(token))
                .build()
                .toByteArray();
        return Unpooled.buffer().writeInt(login.length).writeBytes(login);
    }

    private static String tokenFrom(EmbeddedChannel channel) throws IOException {
        return PeerLogin.parseFrom(
                        channel.<ByteBuf>readOutbound().skipBytes(Integer.BYTES).nioBuffer())
                .getToken()
                .toStringUtf8();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "PLAIN | username=node password=\"hunter2\" | true",
                "SCRAM-SHA-256 | username=node password=\"hunter2\" | true",
                "PLAIN | username=root password=root-secret | true",
                "PLAIN | username=\"zoé\" password=\"é,=\" | true",
                "PLAIN | username=node password=wrong | false",
                "PLAIN | username=ann password=ann-secret | false",
                "PLAIN | username=root password=ann-secret | false",
                "PLAIN | username=unlisted password=any | false",
            })
    void onlyTheNodesOwnUserAndSuperUsersGetThrough(String mechanism, String options, boolean isNode) throws Exception {
        EmbeddedChannel dialler = dial(node(mechanism, options));
        EmbeddedChannel listener = open(NODE, null);

        for (int turn = 0; turn < 4; turn++) {
            carry(dialler, listener);
            carry(listener, dialler);
        }

        assertThat(passedOn(listener)).isEqualTo(isNode ? "hello" : "");
        assertThat(List.of(dialler.isOpen(), listener.isOpen())).containsOnly(isNode);
        assertThat(wire.toString(UTF_8)).doesNotContain("hunter2", "-secret");
    }

    @ParameterizedTest
    @ValueSource(ints = {4096, Integer.MAX_VALUE})
    void aListenerThatDoesNotKnowThePasswordGetsNoHelloAndIsNotHeard(int iterations) throws Exception {
        EmbeddedChannel dialler = dial(NODE);
        String nonce = tokenFrom(dialler).replaceFirst(".*,r=", "");

        dialler.writeInbound(frame("r=" + nonce + "more,s=c2FsdA==,i=" + iterations));
        if (iterations == LoginExchange.ITERATIONS) {
            assertThat(tokenFrom(dialler)).contains(",p=");
            dialler.writeInbound(frame("v=" + Base64.getEncoder().encodeToString(new byte[64])));
        }

        assertThat(dialler.isOpen()).isFalse();
        assertThat(dialler.outboundMessages()).isEmpty();
        assertThat(passedOn(dialler)).isEmpty();
    }

    @Test
    void aRefusalIsTheReasonGivenEvenIfTheConnectionClosesBeforeItIsRead() throws Exception {
        List<Runnable> slowPool = new ArrayList<>();
        List<String> reasons = new ArrayList<>();
        LoginExchange exchange = new LoginExchange.Dialler(new Login("node", new Password("wrong")), ByteString.EMPTY);
        EmbeddedChannel dialler = new EmbeddedChannel(
                new PeerLoginHandler(exchange, new ClusterPortKeys(), slowPool::add, 0, reasons::add));
        byte[] refusal = LoginExchange.refusal().toByteArray();

        dialler.writeInbound(Unpooled.buffer().writeInt(refusal.length).writeBytes(refusal));
        dialler.pipeline().fireChannelInactive();
        slowPool.forEach(Runnable::run);
        dialler.runPendingTasks();

        assertThat(reasons).singleElement().asString().startsWith("it refused the username and password");
    }

    @Test
    void whatIsNoLoginIsNeverPassedOn() throws Exception {
        for (ByteBuf input : List.of(
                Unpooled.buffer().writeInt(2).writeBytes(new byte[] {0x0a, 0}), // A frame of the peer link.
                Unpooled.buffer().writeInt(-1),
                Unpooled.buffer().writeInt(1).writeByte(0xff),
                Unpooled.buffer().writeZero(1 << 20),
                frame("no SCRAM"),
                frame("n,,n=%,r=abc"),
                frame("n,,n=node,r=abc").writeBytes(frame("early")))) {
            EmbeddedChannel listener = open(NODE, null);

            listener.writeInbound(input);
            listener.writeInbound(Unpooled.copiedBuffer("hello", UTF_8));
            listener.advanceTimeBy(1, SECONDS);
            listener.runPendingTasks();

            assertThat(listener.isOpen()).isFalse();
            assertThat(passedOn(listener)).isEmpty();
        }
    }
}
