package dev.varve.cli.server;

import dev.varve.cli.client.CommandException;
import dev.varve.node.Node;
import dev.varve.node.config.EnvironmentSettings;
import dev.varve.node.config.PropertiesFile;
import dev.varve.node.config.ServerConfig;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve server}: runs one node, like kafka-server-start.sh. It restarts a node that has to be rebuilt. */
@Command(
        name = "server",
        description = "Runs one node. SIGTERM hands over its leadership and stops it.",
        footer = "%nExample: varve server server.properties")
public final class ServerCommand implements Callable<Integer> {
    public static final String STOP_AT_EOF = "--stop-at-end-of-input";

    @Parameters(
            arity = "0..1",
            paramLabel = "FILE",
            description =
                    "A Kafka KRaft server.properties. Without one: a single node on 127.0.0.1:9092, with its data in ./varve-data.")
    private @Nullable Path file;

    @Option(
            names = "--from-env",
            description =
                    "Take settings from variables such as KAFKA_NODE_ID, as Kafka's container image does. They override FILE.")
    private boolean fromEnvironment;

    /** Makes a node exit when its parent's pipe closes, so that nodes do not outlive a killed {@code varve dev}. */
    @Option(names = STOP_AT_EOF, hidden = true)
    private boolean stopAtEndOfInput;

    private @Nullable Node running;

    @Override
    public Integer call() {
        // A pipe can be read only once.
        ServerConfig config = file != null && Files.isRegularFile(file)
                ? ServerConfig.of(this::readSettings, Set.of(file))
                : ServerConfig.of(readSettings());
        Node node = Node.start(config);
        running = node;
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop, "varve-stop"));
        if (stopAtEndOfInput) {
            Thread watcher = new Thread(ServerCommand::exitAtEndOfInput, "varve-stdin");
            watcher.setDaemon(true);
            watcher.start();
        }
        while (true) {
            CompletableFuture.anyOf(node.halted(), node.identityLost()).join();
            if (node.halted().isDone()) {
                throw new CommandException(node.halted().join());
            }
            LoggerFactory.getLogger(ServerCommand.class)
                    .error(
                            "node {} starts again, to be rebuilt: {}",
                            config.nodeId(),
                            node.identityLost().join());
            node = restart(node);
        }
    }

    private Map<String, String> readSettings() {
        Map<String, String> written = file == null ? Map.of() : PropertiesFile.read(file);
        return fromEnvironment
                ? EnvironmentSettings.over(written, System.getenv(), EnvironmentSettings.SECRETS)
                : written;
    }

    private synchronized Node restart(Node node) {
        running = null;
        running = node.restart();
        return running;
    }

    private synchronized void stop() {
        if (running != null) {
            running.close();
        }
        // After a signal the JVM would exit with a failure status, although this is a clean stop.
        Runtime.getRuntime().halt(running == null || running.halted().isDone() ? 1 : 0);
    }

    private static void exitAtEndOfInput() {
        try {
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (IOException e) {
            System.err.println("varve: " + Failures.describe(e));
        }
        System.exit(0);
    }
}
