package dev.varve.it.harness;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One {@code varve server} process, and its files. */
public final class Server {
    public final int id;
    public final int port = Ports.reserve(4);
    public final Path data;
    public final Map<String, Object> settings = new LinkedHashMap<>();

    /** As for {@code ulimit -n}; 0 leaves it alone. */
    public int fileLimit;

    /** A command that runs the server, such as one that enters a network namespace. */
    public List<String> wrapper = List.of();

    public String jvmFlags = "";

    private final Path home;
    private @Nullable Process process;
    private int starts;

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

    public ProcessBuilder command() throws IOException {
        Files.createDirectories(home);
        List<String> lines = settings.entrySet().stream()
                .map(entry -> entry.getKey() + "=" + entry.getValue())
                .toList();
        ProcessBuilder builder = Processes.varve("server", Files.write(home.resolve("server.properties"), lines));
        builder.command().addAll(0, wrapper);
        builder.environment().merge("VARVE_OPTS", " " + jvmFlags, String::concat);
        return fileLimit == 0
                ? builder
                : builder.command(Stream.concat(
                                Stream.of("bash", "-c", "ulimit -n " + fileLimit + " && exec \"$@\"", "bash"),
                                builder.command().stream())
                        .toList());
    }

    public void start() throws IOException {
        starts++;
        process = command()
                .redirectErrorStream(true)
                .redirectOutput(logFile(starts).toFile())
                .start();
    }

    public Server awaitServing() {
        awaitLog("serves clients on");
        return this;
    }

    public void awaitLog(String text) {
        Processes.eventually()
                .failFast(() -> assertThat(isRunning() || log().contains(text))
                        .as(log())
                        .isTrue())
                .untilAsserted(() -> assertThat(log()).contains(text));
    }

    /** Of the latest start. */
    public String log() throws IOException {
        return Files.readString(logFile(starts));
    }

    public String allLogs() throws IOException {
        StringBuilder all = new StringBuilder();
        for (int start = 1; start <= starts; start++) {
            all.append(Files.readString(logFile(start)));
        }
        return all.toString();
    }

    public boolean isRunning() {
        return process != null && process.isAlive();
    }

    public void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }

    public void signal(String name) {
        assertThat(Processes.run(Processes.command("bash", "-c", "kill -" + name + " " + process.pid()))
                        .status())
                .isZero();
    }

    /** Sends SIGTERM, and expects a clean exit. */
    public void stop() throws Exception {
        process.destroy();
        assertThat(process.waitFor(Processes.TIMEOUT.toSeconds(), SECONDS)).isTrue();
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

    private Path logFile(int start) {
        return home.resolve("run-" + start + ".log");
    }
}
