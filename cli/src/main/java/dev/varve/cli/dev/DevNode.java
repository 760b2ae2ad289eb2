package dev.varve.cli.dev;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.server.ServerCommand;
import dev.varve.node.config.Address;
import dev.varve.node.config.PortProbe;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import dev.varve.replication.state.StateLog;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One node process of {@code varve dev}. Its settings file is written only once, so that a user's edits are kept. */
public final class DevNode {
    public static final int PORT_STEP = 10;
    private static final String HOST = "127.0.0.1";
    private static final int PROBE_MS = 1000;

    /** How a node's process is started. */
    public record Jvm(String jar, List<String> flags) {}

    private final int id;
    private final Jvm jvm;
    private final Path settingsFile;
    private final Map<String, String> settings;
    private final ServerConfig config;
    private volatile @Nullable Process process;
    private volatile boolean ending;
    private volatile boolean wiped;
    private boolean paused;

    /** A node that runs from this JVM's jar, with this JVM's flags. */
    public DevNode(Path directory, int id, int size, int firstPort, Map<String, String> more) {
        this(
                directory,
                id,
                size,
                firstPort,
                more,
                new Jvm(
                        System.getProperty("java.class.path"),
                        ManagementFactory.getRuntimeMXBean().getInputArguments()));
    }

    public DevNode(Path directory, int id, int size, int firstPort, Map<String, String> more, Jvm jvm) {
        this.id = id;
        this.jvm = jvm;
        settingsFile = settingsFile(directory, id);
        settings = Files.exists(settingsFile) ? PropertiesFile.read(settingsFile) : newSettings(size, firstPort, more);
        config = ServerConfig.of(settings);
    }

    static Path settingsFile(Path directory, int id) {
        return directory.resolve("node-" + id).resolve("server.properties");
    }

    /** The first node's port, worked out from the settings of the node with this id. */
    static int firstPortIn(Path directory, int id) {
        return ServerConfig.of(PropertiesFile.read(settingsFile(directory, id)))
                        .clientListeners()
                        .get(0)
                        .bound()
                        .port()
                - PORT_STEP * (id - 1);
    }

    private Map<String, String> newSettings(int size, int firstPort, Map<String, String> more) {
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
        made.put("faults.enable", "true");
        made.putAll(new TreeMap<>(more));
        return made;
    }

    public int id() {
        return id;
    }

    public ServerConfig config() {
        return config;
    }

    public Address address() {
        return config.clientListeners().get(0).advertised();
    }

    public Optional<String> consoleUrl() {
        return config.http().url();
    }

    public Path logFile() {
        return settingsFile.resolveSibling("node.log");
    }

    /** Throws if a port is taken, since another cluster's answers could then be mistaken for this one's. */
    public void requireFreePorts() {
        List<Address> addresses = new ArrayList<>(List.of(
                config.clientListeners().get(0).bound(), config.peerListener().bound()));
        config.clusterPort()
                .ifPresent(port ->
                        addresses.add(new Address(config.peerListener().bound().host(), port)));
        config.http()
                .port()
                .ifPresent(port -> addresses.add(new Address(config.http().host(), port)));
        for (Address address : addresses) {
            try {
                PortProbe.probe(address);
            } catch (IOException e) {
                throw new CommandException(
                        "node %d cannot listen on %s: %s".formatted(id, address, Failures.describe(e)));
            }
        }
    }

    /** {@code onExit} runs if the process ends without being told to. */
    void start(int controlPort, Runnable onExit) throws IOException {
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
        command.addAll(jvm.flags());
        command.addAll(List.of(
                "-D" + DevClusterClient.PORT_PROPERTY + "=" + controlPort,
                "-jar",
                jvm.jar(),
                "server",
                ServerCommand.STOP_AT_EOF,
                settingsFile.toAbsolutePath().toString()));
        ending = false;
        paused = false;
        Process started = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(logFile().toFile()))
                .start();
        process = started;
        var unused = started.onExit().thenRun(() -> {
            if (!ending && started.equals(process)) {
                onExit.run();
            }
        });
    }

    boolean isListening() {
        boolean listening = health().isPresent();
        if (listening) {
            wiped = false;
        }
        return listening;
    }

    /** Whether its data was deleted, and it has not been seen to open its client port since. */
    boolean isWiped() {
        return wiped;
    }

    boolean acceptsPeers() {
        try (Socket probe = new Socket()) {
            probe.connect(config.peerListener().advertised().resolve(), PROBE_MS);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    public boolean isServing() {
        return health().filter(NodeHealth::getReady).isPresent();
    }

    private Optional<NodeHealth> health() {
        try {
            return AdminConnection.PLAIN.status(address(), StatusRequest.getDefaultInstance()).getNodesList().stream()
                    .filter(node -> node.getNode().getNodeId() == id)
                    .findFirst();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** Returns whether the node has added the fault to its history. */
    boolean record(Fault fault) {
        AdminRequest request = AdminRequest.newBuilder()
                .setFault(FaultRequest.newBuilder().setRecord(fault))
                .build();
        try {
            return isAlive()
                    && !paused
                    && !AdminConnection.PLAIN.ask(address(), request, PROBE_MS).hasError();
        } catch (IOException e) {
            return false;
        }
    }

    long pid() {
        return requireNonNull(process).pid();
    }

    public boolean isAlive() {
        return process != null && process.isAlive();
    }

    public boolean isPaused() {
        return paused && isAlive();
    }

    public Path dataDirectory() {
        return config.dataDirectories().get(0);
    }

    /** Sends SIGTERM, or SIGKILL to a process that is paused and could not act on it. */
    CompletableFuture<?> terminate() {
        Process running = process;
        ending = true;
        if (running == null) {
            return completedFuture(null);
        }
        if (paused) {
            running.destroyForcibly();
        }
        running.destroy();
        return running.onExit();
    }

    void kill() {
        Process running = process;
        ending = true;
        if (running != null) {
            running.destroyForcibly().onExit().join();
        }
    }

    void pause() throws IOException, InterruptedException {
        if (!isAlive()) {
            throw new CommandException("node " + id + " is not running");
        }
        signal("STOP");
        paused = true;
    }

    void resume() throws IOException, InterruptedException {
        if (isPaused()) {
            signal("CONT");
            paused = false;
        }
    }

    private void signal(String name) throws IOException, InterruptedException {
        if (new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid())
                        .start()
                        .waitFor()
                != 0) {
            throw new CommandException("node %d could not be sent SIG%s".formatted(id, name));
        }
    }

    /**
     * Kills the node and deletes its data. The user may have edited {@code log.dirs}, so only directories with Varve's
     * state file are deleted.
     */
    void wipe() throws IOException {
        kill();
        wiped = true;
        for (Path directory : config.dataDirectories()) {
            if (Files.exists(directory.resolve(StateLog.FILE_NAME))) {
                deleteTree(directory);
            }
        }
    }

    public static void deleteTree(Path root) throws IOException {
        try (Stream<Path> paths = Files.walk(root)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }

    String lastLogLine() throws IOException {
        try (Stream<String> lines = Files.lines(logFile())) {
            return lines.reduce((earlier, later) -> later).orElse("").replaceFirst("^varve: ", "");
        }
    }
}
