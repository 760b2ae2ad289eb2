package dev.varve.it.harness;

import static dev.varve.node.testing.Waiting.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.testing.FreePorts;
import dev.varve.node.testing.InProcessNode;
import dev.varve.node.testing.Waiting;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One node of a test, with its settings, files and logs. It runs in the test's JVM unless {@link #ownProcess} is set.
 */
public final class Server {
    public final int id;
    public final int port = FreePorts.reserve(4);
    public final Path data;
    public final Map<String, Object> settings = new LinkedHashMap<>();

    /** Whether the next start is a {@code varve server} process. Signals and the four fields below need one. */
    public boolean ownProcess;

    /** As for {@code ulimit -n}; 0 leaves it alone. */
    public int fileLimit;

    /** A command that runs the server, such as one that enters a network namespace. */
    public List<String> wrapper = List.of();

    public String jvmFlags = "";

    /** The launcher of another release, to run in place of this build. */
    public @Nullable Path launcher;

    private final Path home;
    private @Nullable Process process;
    private @Nullable InProcessNode inProcess;
    private final List<Log> logs = new ArrayList<>();

    private interface Log {
        String read() throws IOException;
    }

    public Server(Path parent, int id) {
        this.id = id;
        home = parent.resolve("node " + id);
        data = home.resolve("data");
        settings.put("node.id", id);
        settings.put("listeners", "PLAINTEXT://" + address() + ",CONTROLLER://127.0.0.1:" + (port + 1));
        settings.put("controller.listener.names", "CONTROLLER");
        settings.put("cluster.port", port + 2);
        settings.put("http.port", port + 3);
        settings.put("log.dirs", data);
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    public Http http() {
        awaitLog("serves its console");
        return Http.at(port + 3);
    }

    public String voter() {
        return id + "@127.0.0.1:" + (port + 1);
    }

    /** Writes the settings to the node's {@code server.properties}. */
    public Path settingsFile() throws IOException {
        Files.createDirectories(home);
        List<String> lines = settings.entrySet().stream()
                .map(entry -> entry.getKey() + "=" + entry.getValue())
                .toList();
        return Files.write(home.resolve("server.properties"), lines);
    }

    public ProcessBuilder command() throws IOException {
        ProcessBuilder builder = Processes.varve("server", settingsFile());
        if (launcher != null) {
            builder.command().set(0, launcher.toString());
            builder.environment().remove("VARVE_JAR");
        }
        builder.command().addAll(0, wrapper);
        if (fileLimit > 0) {
            builder.command().addAll(0, List.of("bash", "-c", "ulimit -n " + fileLimit + " && exec \"$@\"", "bash"));
        }
        builder.environment().merge("VARVE_OPTS", " " + jvmFlags, String::concat);
        return builder;
    }

    public void start() throws IOException {
        if (ownProcess) {
            Path log = home.resolve("run-" + (logs.size() + 1) + ".log");
            process = command()
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            logs.add(() -> Files.readString(log));
        } else {
            assertThat(fileLimit == 0 && wrapper.isEmpty() && jvmFlags.isEmpty() && launcher == null)
                    .as("only a process has limits of its own")
                    .isTrue();
            process = null;
            Path file = settingsFile();
            inProcess = new InProcessNode(ServerConfig.of(() -> PropertiesFile.read(file), Set.of(file)));
            logs.add(inProcess::log);
        }
    }

    public Server awaitServing() {
        if (inProcess == null) {
            awaitLog("serves clients on");
        } else {
            inProcess.awaitServing();
        }
        return this;
    }

    /** Waits until the node stops by itself, and returns what it said. */
    public String awaitHalt() throws Exception {
        if (inProcess == null) {
            eventually().until(this::log, shownOnFailure -> !isRunning());
            assertThat(process.exitValue()).as(log()).isEqualTo(1);
            return log();
        }
        String reason = inProcess.awaitHalt();
        stop();
        return reason;
    }

    public void awaitLog(String text) {
        // Not an assertion for each poll, which would format the whole log each time that it fails.
        eventually().until(this::log, log -> log.contains(text) || !isRunning());
        try {
            assertThat(log()).contains(text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The log of the latest start. */
    public String log() throws IOException {
        return logs.get(logs.size() - 1).read();
    }

    public String allLogs() throws IOException {
        StringBuilder all = new StringBuilder();
        for (Log log : logs) {
            all.append(log.read());
        }
        return all.toString();
    }

    public boolean isRunning() {
        return inProcess != null || (process != null && process.isAlive());
    }

    /** Sends SIGKILL. */
    public void kill() {
        assertThat(inProcess)
                .as("node %d must have a process of its own to be killed", id)
                .isNull();
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    /** Ends the node in the quickest way that it allows. */
    public CompletableFuture<?> discard() {
        if (inProcess != null) {
            return stopInProcess();
        }
        kill();
        return CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<?> stopInProcess() {
        CompletableFuture<?> stopped = inProcess.stop();
        inProcess = null;
        return stopped;
    }

    public void signal(String name) {
        assertThat(Processes.run(Processes.command("bash", "-c", "kill -" + name + " " + process.pid()))
                        .status())
                .isZero();
    }

    /** Stops the node cleanly. A process gets SIGTERM, and must exit with 0. */
    public void stop() throws Exception {
        if (inProcess != null) {
            stopInProcess().get();
            return;
        }
        process.destroy();
        assertThat(process.waitFor(Waiting.TIMEOUT.toSeconds(), SECONDS)).isTrue();
        assertThat(process.exitValue()).as(log()).isZero();
    }

    public List<Path> files(String partition, String suffix) throws IOException {
        try (Stream<Path> files = Files.list(data.resolve(partition))) {
            return files.filter(file -> file.toString().endsWith(suffix))
                    .sorted()
                    .toList();
        }
    }

    /** The segments of a replica, end to end. */
    public ByteBuffer bytesOf(String partition) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (Path segment : files(partition, ".log")) {
            Files.copy(segment, bytes);
        }
        return ByteBuffer.wrap(bytes.toByteArray());
    }
}
