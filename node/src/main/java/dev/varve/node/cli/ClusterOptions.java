package dev.varve.node.cli;

import static java.util.Objects.requireNonNull;

import dev.varve.node.api.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.Socket;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a client command reaches a cluster. */
final class ClusterOptions {
    static final int TIMEOUT_MS = 30_000;
    private static final String DEFAULT_SERVERS = "localhost:9092";
    private static final int CONNECT_MS = 3000;
    private static final int STATUS_MS = 5000;

    @Option(
            names = "--bootstrap-server",
            paramLabel = "HOST:PORT",
            description = "One or more nodes, with commas between (default: localhost:9092).")
    private String servers = DEFAULT_SERVERS;

    private @Nullable Address answering;

    /** Settings for Kafka's clients, which would spend a minute on a cluster that is not there. */
    Map<String, Object> clientSettings() {
        Map<String, Object> settings = new HashMap<>();
        reachableNode();
        settings.put("bootstrap.servers", servers);
        settings.put("client.id", "varve");
        settings.put("enable.metrics.push", false);
        settings.put("metric.reporters", "");
        settings.put("default.api.timeout.ms", TIMEOUT_MS);
        return settings;
    }

    Address reachableNode() {
        return firstThat(address -> {
            try (Socket probe = new Socket()) {
                probe.connect(address.resolve(), CONNECT_MS);
                return address;
            }
        });
    }

    /** From the first node that answers, which one that is paused does not. */
    ClusterStatus status(StatusRequest request) {
        return firstThat(address -> {
            ClusterStatus status = statusAt(address, request);
            answering = address;
            return status;
        });
    }

    static ClusterStatus statusAt(Address node, StatusRequest request) throws IOException {
        return AdminConnection.require(AdminProtocol.ask(
                        node, AdminRequest.newBuilder().setStatus(request).build(), STATUS_MS))
                .getStatus();
    }

    List<Address> addresses() {
        return Stream.of(servers.split(",", -1))
                .map(server -> Address.parse(server.strip())
                        .filter(parsed -> !parsed.host().isEmpty())
                        .orElseThrow(() -> new CommandException(
                                "--bootstrap-server has " + Text.quote(server) + ", but each entry must be HOST:PORT")))
                .toList();
    }

    /** Sends a request once, for it may change something. */
    AdminResponse ask(AdminRequest request) {
        if (answering == null) {
            status(StatusRequest.getDefaultInstance());
        }
        return AdminConnection.call(requireNonNull(answering), request, TIMEOUT_MS);
    }

    /** Whether this may be one of the nodes that the user has in mind. */
    boolean mayMean(Address node) {
        return servers.equals(DEFAULT_SERVERS) || servers.contains(":" + node.port());
    }

    private interface Attempt<T> {
        T at(Address node) throws IOException;
    }

    private <T> T firstThat(Attempt<T> attempt) {
        String problem = "";
        for (Address address : addresses()) {
            try {
                return attempt.at(address);
            } catch (IOException e) {
                problem = e instanceof UnknownHostException ? "Unknown host" : Failures.describe(e);
            }
        }
        throw new CommandException("no node answers at %s (%s); start one with 'varve dev', or set --bootstrap-server"
                .formatted(servers, problem));
    }
}
