package dev.varve.node.cli;

import static java.util.Objects.requireNonNull;

import dev.varve.node.api.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.Text;
import dev.varve.node.security.ClientChannels;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.Socket;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a client command reaches a cluster. */
final class ClusterOptions {
    static final int TIMEOUT_MS = 30_000;
    private static final String DEFAULT_SERVERS = "localhost:9092";
    private static final String NEEDS_SETTINGS =
            " wants TLS or a login, or has no room for a connection; --command-config gives the settings";
    private static final int CONNECT_MS = 3000;

    @Option(
            names = "--bootstrap-server",
            paramLabel = "HOST:PORT",
            description = "One or more nodes, with commas between (default: localhost:9092).")
    private @Nullable String givenServers;

    @Option(
            names = "--command-config",
            paramLabel = "FILE",
            description = "Settings of Kafka's clients, such as those for TLS and SASL.")
    private @Nullable Path file;

    private @Nullable AdminConnection connection;

    private @Nullable Address answering;

    AdminConnection connection() {
        if (connection == null) {
            Map<String, String> settings = new HashMap<>(file == null ? Map.of() : PropertiesFile.read(file));
            settings.replaceAll((key, value) ->
                    key.equals("sasl.mechanism") || key.equals("security.protocol") || key.endsWith("store.type")
                            ? value.strip().toUpperCase(Locale.ROOT)
                            : value.strip());
            ClientChannels.requireUsableLogin(settings);
            connection = new AdminConnection(settings);
        }
        return connection;
    }

    private String servers() {
        return givenServers != null
                ? givenServers
                : connection().settings().getOrDefault("bootstrap.servers", DEFAULT_SERVERS);
    }

    /** Settings for Kafka's clients, which would spend a minute on a cluster that is not there. */
    Map<String, Object> clientSettings() {
        Map<String, Object> settings = new HashMap<>();
        reachableNode();

        settings.put("client.id", "varve");
        settings.put("enable.metrics.push", false);
        settings.put("metric.reporters", "");
        settings.put("default.api.timeout.ms", TIMEOUT_MS);
        settings.putAll(connection().settings());
        settings.put("bootstrap.servers", servers());
        return settings;
    }

    Address reachableNode() {
        return firstThat(address -> {
            if (!connection().isPlain()) {
                connection().logIn(address);
                return address;
            }
            try (Socket probe = new Socket()) {
                probe.connect(address.resolve(), CONNECT_MS);
                probe.setSoTimeout(CONNECT_MS);
                if (!AdminProtocol.isOpen(probe)) {
                    throw new CommandException(address + NEEDS_SETTINGS);
                }
                return address;
            }
        });
    }

    /** From the first node that answers, which one that is paused does not. */
    ClusterStatus status(StatusRequest request) {
        if (answering == null && connection().isPlain()) {
            reachableNode();
        }
        return firstThat(address -> {
            ClusterStatus status = connection().status(address, request);
            answering = address;
            return status;
        });
    }

    List<Address> addresses() {
        return Stream.of(servers().split(",", -1))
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
        return connection().call(requireNonNull(answering), request, TIMEOUT_MS);
    }

    /** Whether this may be one of the nodes that the user has in mind. */
    boolean mayMean(Address node) {
        return servers().equals(DEFAULT_SERVERS) || servers().contains(":" + node.port());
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
                .formatted(servers(), problem));
    }
}
