package dev.varve.testkit.driver;

import dev.varve.cli.dev.DevCluster;
import dev.varve.cli.dev.DevNode;
import dev.varve.node.util.Text;
import dev.varve.testkit.VarveException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Starts and ends the processes of a cluster, and owns their ports and files. */
final class NodeProcesses {
    private static final int MAX_NODES = 15;

    /** A test's nodes live for seconds, so these flags favour a quick start. */
    private static final List<String> JVM_FLAGS = List.of(
            "-XX:+IgnoreUnrecognizedVMOptions",
            "-XX:+ExitOnOutOfMemoryError",
            "-XX:+PerfDisableSharedMem",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:CompileThresholdScaling=3",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-BytecodeVerificationRemote",
            "-Xms128m",
            "-Xmx1g",
            "-Dsun.misc.unsafe.memory.access=allow",
            "-Dio.netty.noUnsafe=false",
            "-Dio.netty.leakDetection.level=disabled");

    /** Kafka's defaults for these slow a test down, and a frequent scrub finds injected corruption in time. */
    private static final Map<String, String> DEFAULTS = Map.of(
            "group.initial.rebalance.delay.ms", "0",
            "offsets.topic.num.partitions", "1",
            "transaction.state.log.num.partitions", "1",
            "log.scrub.interval.ms", "2000");

    private static final Pattern SET_BY_THE_KIT = Pattern.compile(
            "(node|broker)\\.id|(advertised\\.)?listeners|listener\\.security\\.protocol\\.map|controller\\.(listener|quorum)\\..*"
                    + "|process\\.roles|(cluster|http)\\.port|log\\.dirs?|faults\\.enable");

    final Path directory;
    final DevCluster cluster;
    private final PortLease ports;

    /** A node exits with this JVM by itself, unless it is paused. */
    private final Thread onExit;

    private NodeProcesses(Path directory, DevCluster cluster, PortLease ports) {
        this.directory = directory;
        this.cluster = cluster;
        this.ports = ports;
        onExit = new Thread(cluster::kill, "varve-testkit-stop");
    }

    /** Returns when all nodes serve clients. */
    static NodeProcesses start(Path jar, int size, Map<String, String> given) throws IOException, InterruptedException {
        if (size < 1 || size > MAX_NODES) {
            throw new VarveException("a cluster has 1 to %d nodes, and not %d".formatted(MAX_NODES, size));
        }
        given.forEach(NodeProcesses::check);
        Map<String, String> settings = new HashMap<>(DEFAULTS);
        settings.putAll(given);
        PortLease ports = PortLease.of(size);
        Path directory = Files.createTempDirectory("varve-test");
        ClassArchive archive = new ClassArchive(jar);
        DevNode.Jvm jvm = new DevNode.Jvm(
                jar.toString(),
                Stream.concat(JVM_FLAGS.stream(), archive.flags().stream()).toList());
        List<DevNode> nodes = new ArrayList<>();
        NodeProcesses processes = new NodeProcesses(directory, new DevCluster(nodes, node -> {}), ports);
        try {
            for (int id = 1; id <= size; id++) {
                nodes.add(new DevNode(directory, id, size, ports.firstPort, settings, jvm));
            }
            nodes.get(0).config().warnings().forEach(warning -> System.err.println("varve: " + warning));
            Runtime.getRuntime().addShutdownHook(processes.onExit);
            processes.cluster.start(0);
            archive.makeInBackground();
            return processes;
        } catch (IOException | InterruptedException | RuntimeException e) {
            processes.close(false);
            throw e;
        }
    }

    private static void check(String key, String value) {
        if (SET_BY_THE_KIT.matcher(key).matches()) {
            throw new VarveException("the kit sets " + key + " itself");
        }
        if (!key.matches("[\\w.-]+") || value.contains("\n") || value.contains("\r")) {
            throw new VarveException(
                    "the setting " + Text.quote(key) + " must have a plain name, and a value on one line");
        }
    }

    void close(boolean keepFiles) throws IOException {
        cluster.kill();
        ports.close();
        try {
            Runtime.getRuntime().removeShutdownHook(onExit);
        } catch (IllegalStateException exiting) {
            // The application closes the cluster from a shutdown hook of its own.
        }
        if (!keepFiles && Files.exists(directory)) {
            DevNode.deleteTree(directory);
        }
    }
}
