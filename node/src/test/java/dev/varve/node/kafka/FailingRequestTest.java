package dev.varve.node.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.cluster.ClusterAdmin;
import dev.varve.node.cluster.LocalNode;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.ClientConnection;
import dev.varve.node.kafka.net.Connections;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.kafka.records.ProduceValidator;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.MetadataView;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metrics.Meters;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.security.Credentials;
import dev.varve.node.security.Security;
import dev.varve.node.transaction.Transactions;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.storage.batch.BatchValidator;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A client whose request fails unexpectedly loses its connection and so asks again. It is never left waiting. */
class FailingRequestTest {
    private final EmbeddedChannel channel = new EmbeddedChannel();

    @Test
    void aLaterStepThatThrowsAnErrorClosesTheConnection() {
        CompletableFuture<String> read = new CompletableFuture<>();
        newRequest().when(read, value -> {
            throw new InternalError("a fault occurred in an unsafe memory access");
        });
        assertThat(channel.isOpen()).isTrue();

        read.complete("");

        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void aFutureThatFailsClosesTheConnection() {
        newRequest().when(CompletableFuture.failedFuture(new IllegalStateException("failed")), value -> {});

        assertThat(channel.isOpen()).isFalse();
    }

    @Test
    void anErrorOnTheThreadThatChecksBatchesFailsTheCheck() {
        ArrayDeque<Runnable> pool = new ArrayDeque<>();
        ProduceValidator validator = new ProduceValidator(
                () -> {
                    throw new LinkageError("a codec's native library is missing");
                },
                pool::add,
                pool::add);
        ByteBuffer largeAndCompressed = ByteBuffer.allocate(1 << 20).putShort(21, (short) 1);

        var checked =
                validator.check(new BatchValidator(1, 1, false, 0, 0, false, null), largeAndCompressed, () -> true);
        pool.remove().run();

        assertThat(checked).isCompletedExceptionally();
    }

    /** Of a node that has no more than it takes to open a connection. */
    private RequestContext newRequest() {
        ServerConfig config = ServerConfig.of(Map.of());
        MetadataView metadata = new MetadataView(cause -> {});
        FaultInjector injector = new FaultInjector(config, new LocalReplicas());
        ClusterAdmin admin = new ClusterAdmin(
                new LocalNode(null, null, null, null, null, null, List.of(), List.of(), null), null, null);
        KafkaApi api = new KafkaApi(
                config,
                new ClusterState(null, null, metadata, null, null, null),
                new KafkaApi.Services(
                        null,
                        null,
                        null,
                        null,
                        new Transactions(null, null, null, null),
                        null,
                        Map.of(),
                        admin,
                        null,
                        injector,
                        new Meters(),
                        null));
        Security security = Security.of(config, new Credentials(config), metadata, name -> Runnable::run);
        ClientConnection connection = new ClientConnection(
                new Connections(
                        config,
                        api,
                        injector,
                        new Meters().limits(),
                        security,
                        new ClientAccounts(() -> QuotaImage.EMPTY, new LimitMonitor(), System::nanoTime),
                        channel.eventLoop()),
                channel,
                config.clientListeners().get(0),
                InetAddress.getLoopbackAddress());
        return new RequestContext(connection, Unpooled.buffer().writeZero(RequestContext.MIN_REQUEST_BYTES));
    }
}
