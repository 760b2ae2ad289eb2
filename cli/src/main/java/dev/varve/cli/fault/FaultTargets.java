package dev.varve.cli.fault;

import static java.util.stream.Collectors.toSet;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.dev.DevControl;
import dev.varve.cli.output.ExitStatus;
import dev.varve.cli.output.Output;
import dev.varve.node.config.Address;
import dev.varve.node.fault.DevClusterClient;
import dev.varve.node.fault.FaultFormatter;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The nodes that {@code varve fault} talks to. Each is asked directly, so that one which is cut off can still be healed. */
final class FaultTargets {
    private static final int ANSWER_MS = 5000;
    private static final int RESTART_MS = 150_000;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    final Output output = new Output();

    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "That of 'varve dev', for when no node answers (default: ./varve-dev).")
    private Path directory = Path.of("varve-dev");

    private @Nullable ClusterStatus status;

    List<Integer> nodeIds() {
        return nodes().stream().map(node -> node.getNode().getNodeId()).toList();
    }

    void require(int nodeId) {
        if (!nodeIds().contains(nodeId)) {
            throw new CommandException("there is no node %d; the nodes are %s".formatted(nodeId, nodeIds()));
        }
    }

    /** Injects each fault and prints its result. Returns the exit code, or throws if all have failed. */
    int injectAll(List<Fault> faults) {
        List<String> done = new ArrayList<>();
        Map<Fault, CommandException> failed = new LinkedHashMap<>();
        for (Fault fault : faults) {
            try {
                String note = inject(fault).getNote();
                done.add(note.isEmpty() ? FaultFormatter.sentence(fault) : Text.oneLine(note));
            } catch (CommandException e) {
                failed.put(fault, e);
            }
        }
        if (failed.size() == faults.size()) {
            throw failed.values().iterator().next();
        }
        List<String> unconfirmed = failed.entrySet().stream()
                .map(each -> FaultFormatter.unconfirmed(each.getKey(), Failures.describe(each.getValue())))
                .toList();
        output.print(Map.of("faults", done, "unconfirmed", unconfirmed), () -> done.forEach(System.out::println));
        unconfirmed.forEach(each -> System.err.println("varve: " + each));
        return failed.isEmpty() ? 0 : ExitStatus.FOUND_PROBLEM;
    }

    private FaultResponse inject(Fault fault) {
        FaultRequest request = FaultRequest.newBuilder().setInject(fault).build();
        require(fault.getNodeId());
        if (DevClusterClient.FAULTS.contains(fault.getKind())) {
            return send(
                    AdminConnection.PLAIN,
                    supervisor().orElseThrow(() -> new CommandException(DevClusterClient.NEEDED)),
                    request,
                    RESTART_MS);
        }
        NodeHealth node = nodes().get(nodeIds().indexOf(fault.getNodeId()));
        return send(cluster.connection(), addressOf(node), request, ANSWER_MS);
    }

    /** The faults that the nodes reported, and for each node that did not answer, the reason. */
    record Answers(List<Fault> faults, SortedMap<Integer, String> unanswered) {
        /** With the field names of the HTTP API. */
        Map<String, Object> toJson() {
            return Map.of(
                    "faults",
                    faults.stream().map(FaultFormatter::sentence).toList(),
                    "silentNodes",
                    unanswered.keySet());
        }

        /** Warns about each node that did not answer, and returns the exit code. */
        int reportUnanswered() {
            unanswered.forEach((node, reason) ->
                    System.err.printf("varve: node %d may still have faults: %s%n", node, Text.oneLine(reason)));
            return unanswered.isEmpty() ? 0 : ExitStatus.FOUND_PROBLEM;
        }
    }

    /**
     * Asks {@code varve dev} first, because healing resumes paused nodes. A node that it has just restarted has no
     * faults, and is not asked.
     */
    Answers askAll(FaultRequest request) {
        List<Fault> faults = new ArrayList<>();
        supervisor()
                .ifPresent(dev -> faults.addAll(
                        send(AdminConnection.PLAIN, dev, request, RESTART_MS).getFaultsList()));
        Set<Integer> absent = faults.stream()
                .filter(fault -> request.hasList() || fault.getKind() == Fault.Kind.KILL)
                .map(Fault::getNodeId)
                .collect(toSet());
        SortedMap<Integer, String> unanswered = new TreeMap<>();
        for (NodeHealth node : nodes()) {
            int id = node.getNode().getNodeId();
            try {
                faults.addAll(absent.contains(id) ? List.of() : faultsOf(node, request));
            } catch (ConnectException e) {
                System.err.printf("varve: node %d takes no connections; its faults end with its process%n", id);
            } catch (IOException | CommandException e) {
                unanswered.put(id, Failures.describe(e));
            }
        }
        if (unanswered.size() == nodes().size() && faults.isEmpty()) {
            throw new CommandException(unanswered.values().iterator().next());
        }
        return new Answers(faults, unanswered);
    }

    private List<Fault> faultsOf(NodeHealth node, FaultRequest request) throws IOException {
        return AdminConnection.require(cluster.connection()
                        .ask(
                                addressOf(node),
                                AdminRequest.newBuilder().setFault(request).build(),
                                ANSWER_MS))
                .getFault()
                .getFaultsList();
    }

    private static Address addressOf(NodeHealth node) {
        return StatusReport.addressOf(node)
                .orElseThrow(() -> new CommandException(
                        "the address of node " + node.getNode().getNodeId() + " is not known yet"));
    }

    private static FaultResponse send(AdminConnection through, Address address, FaultRequest request, int timeoutMs) {
        return through.call(address, AdminRequest.newBuilder().setFault(request).build(), timeoutMs)
                .getFault();
    }

    private Optional<Address> supervisor() {
        return nodes().stream()
                .filter(node -> node.getDevPort() > 0)
                .findFirst()
                .map(node -> DevClusterClient.at(node.getDevPort()));
    }

    private List<NodeHealth> nodes() {
        if (status == null) {
            Optional<ClusterStatus> dev = DevControl.statusIn(directory)
                    .filter(found -> found.getNodesList().stream()
                            .flatMap(node -> StatusReport.addressOf(node).stream())
                            .anyMatch(cluster::mayMean));
            dev.ifPresent(found -> cluster.giveUpOnSlowNodes());
            try {
                status = cluster.status(StatusRequest.getDefaultInstance());
            } catch (CommandException noNode) {
                status = dev.orElseThrow(() -> noNode);
            }
        }
        return status.getNodesList();
    }
}
