package dev.varve.cli.client;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.varve.node.admin.AdminProtocol;
import dev.varve.node.config.Address;
import dev.varve.node.config.ConfigProviders;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.security.ClientChannels;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.admin.AdminResponse;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigDef;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options {@code --bootstrap-server} and {@code --command-config}, and the search for a node that answers. */
public final class ClusterOptions {
    public static final int TIMEOUT_MS = 30_000;
    private static final String DEFAULT_SERVERS = "localhost:9092";
    private static final String NEEDS_SETTINGS =
            " wants TLS or a login, or has no room for a connection; --command-config gives the settings";
    private static final String TIMEOUT_SETTING = "default.api.timeout.ms";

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
    private boolean waitsForSlowNodes = true;

    public AdminConnection connection() {
        if (connection == null) {
            Map<String, String> settings = file == null ? Map.of() : readClientSettings(file);
            allowTokenSources(settings);
            connection = new AdminConnection(settings);
        }
        return connection;
    }

    /**
     * Kafka's clients take a token only from places that a system property lists, to protect servers that run other
     * people's settings. Here the settings are the user's own.
     */
    private static void allowTokenSources(Map<String, String> settings) {
        Map.of("urls", ".endpoint.url", "files", ".file").forEach((kind, suffix) -> {
            List<String> named = settings.entrySet().stream()
                    .filter(setting -> setting.getKey().startsWith("sasl.oauthbearer.")
                            && setting.getKey().endsWith(suffix))
                    .map(Map.Entry::getValue)
                    .toList();
            if (!named.isEmpty()) {
                System.getProperties()
                        .putIfAbsent("org.apache.kafka.sasl.oauthbearer.allowed." + kind, String.join(",", named));
            }
        });
    }

    /** Reads a file of settings for Kafka's clients. */
    public static Map<String, String> readClientSettings(Path file) {
        Map<String, String> settings = new HashMap<>(new ConfigProviders(PropertiesFile.read(file)).resolved());
        settings.replaceAll((key, value) ->
                key.equals("sasl.mechanism") || key.equals("security.protocol") || key.endsWith("store.type")
                        ? value.trim().toUpperCase(Locale.ROOT)
                        : value.trim());
        ClientChannels.requireUsableLogin(settings);
        return settings;
    }

    private String servers() {
        return givenServers != null
                ? givenServers
                : connection().settings().getOrDefault("bootstrap.servers", DEFAULT_SERVERS);
    }

    /**
     * Settings for Kafka's clients. It first checks that a node answers, because they would spend a minute finding out
     * that none does.
     */
    public Map<String, Object> clientSettings() {
        Map<String, Object> settings = new HashMap<>();
        reachableNode();

        settings.put("client.id", "varve");
        settings.put("enable.metrics.push", false);
        settings.put("metric.reporters", "");
        settings.put(TIMEOUT_SETTING, TIMEOUT_MS);
        settings.putAll(connection().settings());
        settings.put("bootstrap.servers", servers());
        return settings;
    }

    public Address reachableNode() {
        return tryEachNode((address, timeoutMs) -> {
            if (!connection().isPlain()) {
                connection().logIn(address, timeoutMs);
                return address;
            }
            try (Socket probe = new Socket()) {
                probe.connect(address.resolve(), timeoutMs);
                probe.setSoTimeout(timeoutMs);
                if (!AdminProtocol.isOpen(probe)) {
                    throw new CommandException(address + NEEDS_SETTINGS);
                }
                return address;
            }
        });
    }

    /**
     * The cluster's status, from the first node that answers. A paused node accepts connections but does not answer.
     */
    public ClusterStatus status(StatusRequest request) {
        if (answering == null && connection().isPlain()) {
            reachableNode();
        }
        return tryEachNode((address, timeoutMs) -> connection().status(address, request, timeoutMs));
    }

    /** Skips the second, longer wait for slow nodes. For a caller that can fall back on {@code varve dev}. */
    public void giveUpOnSlowNodes() {
        waitsForSlowNodes = false;
    }

    public List<Address> addresses() {
        return parseAddresses("--bootstrap-server", servers());
    }

    public static List<Address> parseAddresses(String option, String servers) {
        return Stream.of(servers.split(",", -1))
                .map(server -> Address.parse(server.strip())
                        .filter(parsed -> !parsed.host().isEmpty())
                        .orElseThrow(() -> new CommandException(
                                option + " has " + Text.quote(server) + ", but each entry must be HOST:PORT")))
                .toList();
    }

    /** Sends a request with no retry, because it may not be idempotent. */
    public AdminResponse ask(AdminRequest request) {
        if (answering == null) {
            status(StatusRequest.getDefaultInstance());
        }
        return connection().call(requireNonNull(answering), request, TIMEOUT_MS);
    }

    /** Like {@link #ask}, for a request that the controller carries out. It says so if there is none. */
    public AdminResponse askController(AdminRequest request) {
        ControllerWatch watch = watchController();
        try {
            return ask(request);
        } finally {
            watch.stop();
        }
    }

    /**
     * Waits for the result of an admin client's request, and says so if that is a wait for a controller. It can be for
     * any request, because a node that has started without a controller serves no clients.
     */
    public <T> T await(Future<T> result) throws ExecutionException, InterruptedException {
        ControllerWatch watch = watchController();
        try {
            return result.get();
        } finally {
            watch.stop();
        }
    }

    /** The caller must stop it. */
    public ControllerWatch watchController() {
        return new ControllerWatch(connection(), answering != null ? answering : reachableNode());
    }

    /** Whether {@code --bootstrap-server} may refer to this node, judging by its port. */
    public boolean mayMean(Address node) {
        return servers().equals(DEFAULT_SERVERS) || servers().contains(":" + node.port());
    }

    private interface Attempt<T> {
        T at(Address node, int timeoutMs) throws IOException;
    }

    /**
     * Tries each node with a short timeout, so that a paused one costs little. Those that timed out then share a long
     * one.
     */
    private <T> T tryEachNode(Attempt<T> attempt) {
        String problem = "";
        List<Address> slow = new ArrayList<>();
        for (Address address : addresses().stream()
                .sorted(comparing(each -> !each.equals(answering)))
                .toList()) {
            try {
                return tryAt(address, attempt, Math.min(AdminConnection.STATUS_MS, timeoutMs()));
            } catch (SocketTimeoutException e) {
                slow.add(address);
            } catch (IOException e) {
                problem = e instanceof UnknownHostException ? "Unknown host" : Failures.describe(e);
            }
        }
        if (slow.isEmpty()) {
            throw new CommandException(
                    "no node answers at %s (%s); if one is starting, see its log, or else start one with 'varve dev' or set --bootstrap-server"
                            .formatted(servers(), problem));
        }
        for (Address address : waitsForSlowNodes ? slow : List.<Address>of()) {
            try {
                return tryAt(address, attempt, Math.max(1, timeoutMs() / slow.size()));
            } catch (IOException e) {
                // The error below names this node.
            }
        }
        throw new CommandException(
                "%s did not answer in time: a node there is overloaded or paused, or the network drops its traffic"
                        .formatted(slow.stream().map(Address::toString).collect(joining(", "))));
    }

    private <T> T tryAt(Address node, Attempt<T> attempt, int timeoutMs) throws IOException {
        T result = attempt.at(node, timeoutMs);
        answering = node;
        return result;
    }

    private int timeoutMs() {
        String given = connection().settings().get(TIMEOUT_SETTING);
        return given == null
                ? TIMEOUT_MS
                : Math.max(1, (Integer) ConfigDef.parseType(TIMEOUT_SETTING, given, ConfigDef.Type.INT));
    }
}
