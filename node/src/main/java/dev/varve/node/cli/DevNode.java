package dev.varve.node.cli;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.config.Address;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.management.ClusterPort;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One process of {@code varve dev}. Its settings file is written once, so a user's edits last. */
final class DevNode {
    static final int PORT_STEP = 10;
    private static final String HOST = "127.0.0.1";
    private static final int PROBE_MS = 500;

    private final int id;
    private final Path settingsFile;
    private final Map<String, String> settings;
    private final ServerConfig config;
    private @Nullable Process process;

    DevNode(Path directory, int id, int size, int firstPort) {
        this.id = id;
        settingsFile = settingsFile(directory, id);
        settings = Files.exists(settingsFile) ? PropertiesFile.read(settingsFile) : newSettings(size, firstPort);
        config = ServerConfig.of(settings);
    }

    static Path settingsFile(Path directory, int id) {
        return directory.resolve("node-" + id).resolve("server.properties");
    }

    /** The first node's port, going by the settings of another. */
    static int firstPortIn(Path directory, int id) {
        return ServerConfig.of(PropertiesFile.read(settingsFile(directory, id)))
                        .clientListeners()
                        .get(0)
                        .bound()
                        .port()
                - PORT_STEP * (id - 1);
    }

    private Map<String, String> newSettings(int size, int firstPort) {
        IntUnaryOperator portOf = node -> firstPort + PORT_STEP * (node - 1);
        int port = portOf.applyAsInt(id);
        Path data = settingsFile.resolveSibling("data").toAbsolutePath().normalize();
        if (data.toString().contains(",")) {
            throw new CommandException(data + " has a comma, which log.dirs cannot express; choose another --dir");
        }
        Map<String, String> made = new LinkedHashMap<>();
        made.put("node.id", Integer.toString(id));
        made.put("listeners", "PLAINTEXT://%s:%s,CONTROLLER://%s:%s".formatted(HOST, port, HOST, port + 1));
        made.put("controller.listener.names", "CONTROLLER");
        made.put(
                "controller.quorum.voters",
                IntStream.rangeClosed(1, size)
                        .mapToObj(node -> node + "@" + HOST + ":" + (portOf.applyAsInt(node) + 1))
                        .collect(Collectors.joining(",")));
        made.put("cluster.port", Integer.toString(port + 2));
        made.put("http.port", Integer.toString(port + 3));
        made.put("log.dirs", data.toString());
        return made;
    }

    int id() {
        return id;
    }

    Address address() {
        return config.clientListeners().get(0).advertised();
    }

    Path logFile() {
        return settingsFile.resolveSibling("node.log");
    }

    /** Otherwise another cluster's answers would pass for this one's. */
    void requireFreePorts() {
        List<Address> addresses = new ArrayList<>(List.of(
                config.clientListeners().get(0).bound(), config.peerListener().bound()));
        config.clusterPort()
                .ifPresent(port ->
                        addresses.add(new Address(config.peerListener().bound().host(), port)));
        for (Address address : addresses) {
            try {
                ClusterPort.probe(address.host(), address.port());
            } catch (IOException e) {
                throw new CommandException(
                        "node %d cannot listen on %s: %s".formatted(id, address, Failures.describe(e)));
            }
        }
    }

    void start() throws IOException {
        if (!Files.exists(settingsFile)) {
            Files.createDirectories(requireNonNull(settingsFile.getParent()));
            Files.write(
                    settingsFile,
                    settings.entrySet().stream()
                            .map(entry ->
                                    entry.getKey() + "=" + entry.getValue().replace("\\", "\\\\"))
                            .toList());
        }
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of(
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                "server",
                ServerCommand.STOP_AT_EOF,
                settingsFile.toAbsolutePath().toString()));
        process = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile().toFile()))
                .start();
    }

    /** A node answers this only once it has the metadata. */
    boolean isServing() {
        try {
            AdminConnection.ask(address(), AdminRequest.getDefaultInstance(), PROBE_MS);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    long pid() {
        return requireNonNull(process).pid();
    }

    CompletableFuture<Process> onExit() {
        Process running = requireNonNull(process);
        return running.isAlive() ? running.onExit() : completedFuture(running);
    }

    void terminate() {
        requireNonNull(process).destroy();
    }

    String lastLogLine() throws IOException {
        try (Stream<String> lines = Files.lines(logFile())) {
            return lines.reduce((earlier, later) -> later).orElse("").replaceFirst("^varve: ", "");
        }
    }
}
