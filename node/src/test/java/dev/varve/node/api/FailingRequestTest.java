package dev.varve.node.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import dev.varve.node.fault.Injector;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metrics.Meters;
import dev.varve.node.security.Keys;
import dev.varve.node.security.Security;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.storage.batch.BatchRules;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A client whose request fails unexpectedly loses its connection and so asks again. It is never left waiting. */
class FailingRequestTest {
    private final EmbeddedChannel channel = new EmbeddedChannel();

    @Test
    void aLaterStepThatThrowsAnErrorClosesTheConnection() {
        CompletableFuture<String> read = new CompletableFuture<>();
        newExchange().when(read, value -> {
            throw new InternalError("a fault occurred in an unsafe memory access");
        });
        assertThat(channel.isOpen()).isTrue();

        read.complete("");

        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void aFutureThatFailsClosesTheConnection() {
        newExchange().when(CompletableFuture.failedFuture(new IllegalStateException("failed")), value -> {});

        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void anErrorOnTheThreadThatChecksBatchesFailsTheCheck() {
        ArrayDeque<Runnable> pool = new ArrayDeque<>();
        Admission admission = new Admission(
                () -> {
                    throw new LinkageError("a codec's native library is missing");
                },
                pool::add,
                pool::add);
        ByteBuffer largeAndCompressed = ByteBuffer.allocate(1 << 20).putShort(21, (short) 1);

        var checked = admission.check(new BatchRules(1, 1, false, 0, 0, false, null), largeAndCompressed, () -> true);
        pool.remove().run();

        assertThat(checked).isCompletedExceptionally();
    }

    /** Of a node that has no more than it takes to open a connection. */
    private Exchange newExchange() {
        ServerConfig config = ServerConfig.of(Map.of());
        MetadataView metadata = new MetadataView(image -> {}, cause -> {});
        Injector injector = new Injector(config, new LocalReplicas());
        KafkaApi api = new KafkaApi(
                config,
                new ClusterState(null, null, metadata, null, null, null),
                new KafkaApi.Services(null, null, null, null, Map.of(), null, injector, new Meters(), null));
        Security security = Security.of(config, Keys.load(config), metadata, name -> Runnable::run);
        ClientConnection connection = new ClientConnection(
                new Connections(config, api, injector, new Meters().limits(), security, channel.eventLoop()),
                channel,
                config.clientListeners().get(0),
                InetAddress.getLoopbackAddress());
        return new Exchange(connection, Unpooled.buffer().writeZero(Exchange.MIN_REQUEST_BYTES));
    }
}
