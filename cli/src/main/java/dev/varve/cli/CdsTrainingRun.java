package dev.varve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.dev.DevNode;
import dev.varve.node.embedded.EmbeddedCluster;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * The training run for class data sharing (CDS). The build runs it and lists the classes that it loads; the launcher
 * archives those, so that later starts map them instead of parsing them. A class that is missed here only costs
 * start-up time.
 */
public final class CdsTrainingRun {
    private CdsTrainingRun() {}

    public static void main(String[] arguments) throws IOException {
        Path directory = Files.createTempDirectory("varve-rehearsal");
        System.setOut(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8));
        System.setIn(new ByteArrayInputStream("a record\n".repeat(5000).getBytes(UTF_8)));
        try (EmbeddedCluster cluster = EmbeddedCluster.start(directory, 3)) {
            String servers = "--bootstrap-server=" + cluster.bootstrapServers();
            runEach(
                    List.of(
                            "topic create orders --config retention.ms=1h --config segment.bytes=16KiB",
                            "produce orders",
                            "consume orders --from-beginning --max-messages 1 --group readers"),
                    servers);
            for (String page : List.of("metrics", "api/v1/cluster", "api/v1/topics/orders/partitions/0")) {
                cluster.console(1).resolve(page).toURL().openStream().close();
            }
            runEach(
                    List.of(
                            "explain orders",
                            "segments orders --json",
                            "group list",
                            "topic describe",
                            "cluster status"),
                    servers);
            cluster.restart(1);
            runEach(
                    List.of("verify", "locate --offset 1"),
                    directory.resolve("node-2/orders-0").toString());
            runEach(List.of("server", "dev", "fault", "dump"), "--help");
            runEach(List.of("sim"), "aborted-transaction");
        } finally {
            DevNode.deleteTree(directory);
        }
        System.exit(0);
    }
    /** The last arguments are kept whole, for a path may have spaces. */
    private static void runEach(List<String> commands, String... last) {
        commands.forEach(command -> Main.run(Stream.concat(Stream.of(command.split(" ", -1)), Stream.of(last))
                .toArray(String[]::new)));
    }
}
