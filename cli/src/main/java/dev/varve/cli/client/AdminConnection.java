package dev.varve.cli.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.security.ClientChannels;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.ByteBufferSend;
import org.apache.kafka.common.network.ChannelState;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.NetworkSend;
import org.apache.kafka.common.network.Selectable;
import org.apache.kafka.common.network.Selector;
import org.jspecify.annotations.Nullable;

/** Sends the requests of {@link AdminProtocol}, with the TLS and the login that these client settings ask for. */
public record AdminConnection(Map<String, String> settings) {
    public static final AdminConnection PLAIN = new AdminConnection(Map.of());

    public static final int STATUS_MS = 5000;
    private static final int LOGIN_MS = 3000;
    private static final String ID = "node";

    boolean isPlain() {
        return settings.getOrDefault("security.protocol", "PLAINTEXT").equalsIgnoreCase("PLAINTEXT");
    }

    public AdminResponse ask(Address node, AdminRequest request, int timeoutMs) throws IOException {
        return isPlain() ? AdminProtocol.ask(node, request, timeoutMs) : askSecurely(node, request, timeoutMs);
    }

    /** Like {@link #ask}, with any failure or refusal as a {@link CommandException}. */
    public AdminResponse call(Address node, AdminRequest request, int timeoutMs) {
        try {
            return require(ask(node, request, timeoutMs));
        } catch (IOException e) {
            throw new CommandException(node + " does not answer: " + Failures.describe(e));
        }
    }

    public ClusterStatus status(Address node, StatusRequest request) throws IOException {
        return status(node, request, STATUS_MS);
    }

    ClusterStatus status(Address node, StatusRequest request, int timeoutMs) throws IOException {
        return require(ask(node, AdminRequest.newBuilder().setStatus(request).build(), timeoutMs))
                .getStatus();
    }

    public static AdminResponse require(AdminResponse response) {
        if (response.hasError()) {
            throw new CommandException(response.getError());
        }
        return response;
    }

    /** Only logs in. It fails at once on errors that Kafka's clients would keep retrying. */
    void logIn(Address node, int timeoutMs) throws IOException {
        askSecurely(node, null, timeoutMs);
    }

    private AdminResponse askSecurely(Address node, @Nullable AdminRequest request, int timeoutMs) throws IOException {
        Map<String, Object> all = new HashMap<>(settings);
        all.put("bootstrap.servers", node.toString());
        all.put("client.id", AdminProtocol.CLIENT_ID);
        try (var metrics = new Metrics();
                var selector = ClientChannels.selector(new AdminClientConfig(all), metrics)) {
            connect(selector, node);
            long deadlineNanos = System.nanoTime() + MILLISECONDS.toNanos((long) timeoutMs + LOGIN_MS);
            for (boolean sent = false; System.nanoTime() - deadlineNanos < 0; ) {
                if (!sent && selector.isChannelReady(ID)) {
                    if (request == null) {
                        return AdminResponse.getDefaultInstance();
                    }

                    selector.send(
                            new NetworkSend(ID, new ByteBufferSend(ByteBuffer.wrap(AdminProtocol.frameOf(request)))));
                    sent = true;
                }
                selector.poll(100);
                for (NetworkReceive answer : selector.completedReceives()) {
                    return AdminResponse.parseFrom(answer.payload().position(Integer.BYTES));
                }
                ChannelState closed = selector.disconnected().get(ID);
                if (closed != null && closed.exception() != null) {
                    throw closed.exception();
                }
                if (closed != null) {
                    throw closed.state() == ChannelState.State.NOT_CONNECTED
                            ? new ConnectException("Connection refused")
                            : new IOException(node + " closed the connection; is security.protocol right?");
                }
            }
            throw new SocketTimeoutException("Read timed out");
        }
    }

    private static void connect(Selector selector, Address node) throws IOException {
        try {
            selector.connect(
                    ID, node.resolve(), Selectable.USE_DEFAULT_BUFFER_SIZE, Selectable.USE_DEFAULT_BUFFER_SIZE);
        } catch (IOException e) {
            if (!(e.getCause() instanceof KafkaException settingsFault)) {
                throw e;
            }
            Throwable root = settingsFault;
            while (root.getCause() != null) {
                root = root.getCause();
            }
            throw new CommandException(
                    "the ssl and sasl settings of --command-config cannot be used: " + Failures.describe(root));
        }
    }

    @Override
    public String toString() {
        return "client settings, which may hold secrets";
    }
}
