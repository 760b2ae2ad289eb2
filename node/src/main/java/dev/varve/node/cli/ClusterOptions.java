package dev.varve.node.cli;

import dev.varve.node.config.Address;
import dev.varve.node.config.Text;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.Socket;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.Map;
import picocli.CommandLine.Option;

/** How a client command reaches a cluster. */
final class ClusterOptions {
    static final int TIMEOUT_MS = 30_000;
    private static final int CONNECT_MS = 3000;

    @Option(
            names = "--bootstrap-server",
            paramLabel = "HOST:PORT",
            description = "One or more nodes, with commas between (default: localhost:9092).")
    private String servers = "localhost:9092";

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
        String problem = "";
        for (String server : servers.split(",", -1)) {
            Address address = Address.parse(server.strip())
                    .filter(parsed -> !parsed.host().isEmpty())
                    .orElseThrow(() -> new CommandException(
                            "--bootstrap-server has " + Text.quote(server) + ", but each entry must be HOST:PORT"));
            try (Socket probe = new Socket()) {
                probe.connect(address.resolve(), CONNECT_MS);
                return address;
            } catch (IOException e) {
                problem = e instanceof UnknownHostException ? "Unknown host" : Failures.describe(e);
            }
        }
        throw new CommandException("no node answers at %s (%s); start one with 'varve dev', or set --bootstrap-server"
                .formatted(servers, problem));
    }
}
