package dev.varve.cli.cluster;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.output.Output;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code varve cluster add-voter}, {@code remove-voter} and {@code remove}. Each waits until it is done. */
abstract sealed class MembershipCommand implements Callable<Integer> {
    /** What {@code --json} prints. */
    record Result(int node, List<Integer> voters, @Nullable String warning) {}

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Parameters(paramLabel = "NODE", description = "Its node.id.")
    private int node;

    @Mixin
    private final Output output = new Output();

    abstract AdminRequest request(int node, boolean resumed);

    /** Continues "Node N". */
    abstract String outcome();

    @Override
    public Integer call() throws InterruptedException {
        List<Integer> voters = new ChangePoller(cluster, node)
                .awaitDone(resumed -> request(node, resumed))
                .getVotersList();
        String warning = voters.size() % 2 != 0
                ? null
                : "%d voters survive no more failures than %d. Keep an odd number."
                        .formatted(voters.size(), voters.size() - 1);
        output.print(
                new Result(node, voters, warning),
                "Node %d %s. Voters: %s.%s"
                        .formatted(node, outcome(), HumanFormat.nodes(voters), warning == null ? "" : " " + warning));
        return 0;
    }

    private static AdminRequest changeVoter(int node, boolean remove, boolean resumed) {
        AdminRequest.Builder request = AdminRequest.newBuilder();
        request.getChangeVoterBuilder().setNodeId(node).setRemove(remove).setResumed(resumed);
        return request.build();
    }

    @Command(
            name = "add-voter",
            description =
                    "Lets a running node vote on the metadata, once it has caught up. It can then be the controller.",
            footer = "%nExample: varve cluster add-voter 2")
    static final class AddVoter extends MembershipCommand {
        @Override
        AdminRequest request(int node, boolean resumed) {
            return changeVoter(node, false, resumed);
        }

        @Override
        String outcome() {
            return "is a voter";
        }
    }

    @Command(
            name = "remove-voter",
            description = "Takes away a node's vote on the metadata. It keeps its replicas, and may be down.",
            footer = "%nExample: varve cluster remove-voter 2")
    static final class RemoveVoter extends MembershipCommand {
        @Override
        AdminRequest request(int node, boolean resumed) {
            return changeVoter(node, true, resumed);
        }

        @Override
        String outcome() {
            return "is not a voter";
        }
    }

    @Command(
            name = "remove",
            description = {
                "Drains a node, takes its vote away and forgets it. The node may be down for good.",
                "If it is running it stops, and it starts again only with empty log.dirs."
            },
            footer = "%nExample: varve cluster remove 3")
    static final class Remove extends MembershipCommand {
        @Override
        AdminRequest request(int node, boolean resumed) {
            AdminRequest.Builder request = AdminRequest.newBuilder();
            request.getRemoveNodeBuilder().setNodeId(node).setResumed(resumed);
            return request.build();
        }

        @Override
        String outcome() {
            return "is removed";
        }
    }
}
