package dev.varve.node.cli;

import dev.varve.node.config.Address;
import dev.varve.node.config.Text;
import dev.varve.node.fault.Supervisor;
import dev.varve.node.tools.StatusReport;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.Fault;
import dev.varve.proto.operations.FaultRequest;
import dev.varve.proto.operations.FaultResponse;
import dev.varve.proto.operations.NodeHealth;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The nodes that {@code varve fault} talks to. Each is asked directly, so that one which is cut off can still be healed. */
final class FaultTargets {
    private static final int ANSWER_MS = 3000;
    private static final int RESTART_MS = 150_000;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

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

    FaultResponse inject(Fault fault) {
        FaultRequest request = FaultRequest.newBuilder().setInject(fault).build();
        require(fault.getNodeId());
        if (Supervisor.FAULTS.contains(fault.getKind())) {
            return send(
                    AdminConnection.PLAIN,
                    supervisor().orElseThrow(() -> new CommandException(Supervisor.NEEDED)),
                    request,
                    RESTART_MS);
        }
        NodeHealth node = nodes().get(nodeIds().indexOf(fault.getNodeId()));
        return send(
                cluster.connection(),
                StatusReport.addressOf(node)
                        .orElseThrow(() ->
                                new CommandException("the address of node " + fault.getNodeId() + " is not known yet")),
                request,
                ANSWER_MS);
    }

    /** Asks {@code varve dev} first, for it may wake nodes up. A node that is down has no faults, and is left out. */
    List<Fault> askAll(FaultRequest request) {
        List<Fault> faults = new ArrayList<>();
        supervisor()
                .ifPresent(dev -> faults.addAll(
                        send(AdminConnection.PLAIN, dev, request, RESTART_MS).getFaultsList()));
        for (NodeHealth node : nodes()) {
            int id = node.getNode().getNodeId();
            boolean absent = request.hasList()
                    && faults.stream()
                            .anyMatch(fault -> Supervisor.FAULTS.contains(fault.getKind()) && fault.getNodeId() == id);
            try {
                for (Address address : absent
                        ? List.<Address>of()
                        : StatusReport.addressOf(node).stream().toList()) {
                    faults.addAll(AdminConnection.require(cluster.connection()
                                    .ask(
                                            address,
                                            AdminRequest.newBuilder()
                                                    .setFault(request)
                                                    .build(),
                                            ANSWER_MS))
                            .getFault()
                            .getFaultsList());
                }
            } catch (IOException e) {
                System.err.printf("varve: node %d does not answer: %s%n", id, Text.oneLine(Failures.describe(e)));
            }
        }
        return faults;
    }

    private static FaultResponse send(AdminConnection through, Address address, FaultRequest request, int timeoutMs) {
        return through.call(address, AdminRequest.newBuilder().setFault(request).build(), timeoutMs)
                .getFault();
    }

    private Optional<Address> supervisor() {
        return nodes().stream()
                .filter(node -> node.getDevPort() > 0)
                .findFirst()
                .map(node -> Supervisor.at(node.getDevPort()));
    }

    private List<NodeHealth> nodes() {
        if (status == null) {
            try {
                status = cluster.status(StatusRequest.getDefaultInstance());
            } catch (CommandException noNode) {
                status = DevControl.statusIn(directory)
                        .filter(dev -> dev.getNodesList().stream()
                                .flatMap(node -> StatusReport.addressOf(node).stream())
                                .anyMatch(cluster::mayMean))
                        .orElseThrow(() -> noNode);
            }
        }
        return status.getNodesList();
    }
}
