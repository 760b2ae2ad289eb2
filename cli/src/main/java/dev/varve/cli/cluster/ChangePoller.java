package dev.varve.cli.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.cli.client.AdminConnection;
import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.node.config.Address;
import dev.varve.node.controller.ControllerClient;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.Text;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.StatusRequest;
import dev.varve.replication.Failures;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Repeats a change of a node until the controller says that nothing is left to do. It outlasts failovers, and the end
 * of the node that it talks to, which may be the very node that is being removed.
 */
final class ChangePoller {
    private static final long POLL_MS = 250;
    private static final long FIRST_REPORT_NANOS = SECONDS.toNanos(2);
    private static final long REPORT_NANOS = SECONDS.toNanos(10);

    private final AdminConnection connection;

    /** The first is asked. It goes to the end when it fails. */
    private final ArrayDeque<Address> nodes = new ArrayDeque<>();

    private String problem = "";

    ChangePoller(ClusterOptions cluster, int changedNode) {
        connection = cluster.connection();
        ClusterStatus status = cluster.status(StatusRequest.getDefaultInstance());
        if (StatusReport.of(status).controller() == null) {
            System.err.println("varve: waiting for a controller; see 'varve cluster status'");
        }
        List<Address> given = cluster.addresses();
        List<Address> others = status.getNodesList().stream()
                .filter(node -> node.getReachable() && node.getNode().getNodeId() != changedNode)
                .flatMap(node -> StatusReport.addressOf(node).stream())
                .toList();
        (status.getAnsweringNode() == changedNode ? Stream.of(others, given) : Stream.of(given, others))
                .flatMap(List::stream)
                .distinct()
                .forEach(nodes::add);
    }

    /** @param request is told whether the controller has accepted the change already */
    ControllerReply awaitDone(Function<Boolean, AdminRequest> request) throws InterruptedException {
        long answeredNanos = System.nanoTime();
        long reportAtNanos = answeredNanos + FIRST_REPORT_NANOS;
        for (boolean accepted = false; ; Thread.sleep(POLL_MS)) {
            Optional<ControllerReply> reply = ask(request.apply(accepted));
            if (reply.isPresent() && reply.get().getUnfinished().isEmpty()) {
                return reply.get();
            }
            if (reply.isPresent()) {
                accepted = true;
                answeredNanos = System.nanoTime();
                problem = reply.get().getUnfinished();
            } else if (System.nanoTime() - answeredNanos > MILLISECONDS.toNanos(ClusterOptions.TIMEOUT_MS)) {
                throw new CommandException(problem + " Run this command again to go on.");
            }
            if (System.nanoTime() - reportAtNanos > 0) {
                reportAtNanos = System.nanoTime() + REPORT_NANOS;
                System.err.println("Waiting. " + Text.oneLine(problem));
            }
        }
    }

    /** Empty if no controller has answered, and soon enough to try other nodes. Throws if one has refused. */
    private Optional<ControllerReply> ask(AdminRequest request) {
        try {
            ControllerReply reply = AdminConnection.require(
                            connection.ask(nodes.getFirst(), request, AdminConnection.STATUS_MS))
                    .getPlan();
            if (reply.getErrorCode() == 0) {
                return Optional.of(reply);
            }
            if (!ControllerClient.isTransient(reply)) {
                throw new CommandException(reply.getErrorMessage());
            }
            problem = reply.getErrorMessage();
        } catch (IOException e) {
            problem = "%s does not answer (%s).".formatted(nodes.getFirst(), Failures.describe(e));
        }
        nodes.addLast(nodes.removeFirst());
        return Optional.empty();
    }
}
