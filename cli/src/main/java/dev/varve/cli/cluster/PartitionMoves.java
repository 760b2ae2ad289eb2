package dev.varve.cli.cluster;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.report.status.StatusReport;
import dev.varve.node.util.HumanFormat;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.operations.StatusRequest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ElectionNotNeededException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options and the steps that commands which move replicas share: ask for the moves, print them, and wait. */
public final class PartitionMoves {
    private static final long POLL_MS = 250;
    private static final int MAX_PRINTED = 30;

    record Move(String topic, int partition, List<Integer> from, List<Integer> to) {
        static Move of(ControllerReply.Planned planned) {
            return new Move(
                    planned.getTopic(), planned.getIndex(), planned.getFromNodesList(), planned.getToNodesList());
        }
    }

    /** {@code notOnPreferredLeader} counts partitions, and is null unless the command has waited for the moves. */
    record Result(
            List<Move> moves,
            boolean dryRun,
            boolean finished,
            @Nullable Long notOnPreferredLeader) {}

    @Mixin
    public final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    public final Output output = new Output();

    @Option(names = "--dry-run", description = "Print the moves, and make none.")
    private boolean dryRun;

    @Option(names = "--no-wait", description = "Return once the moves have begun.")
    private boolean noWait;

    /** Whether an option was given that only a move can honour. */
    public boolean hasOwnOptions() {
        return dryRun || noWait;
    }

    /** For one topic, or with none for every topic that has fewer replicas. */
    public void changeReplicationFactor(Optional<String> topic, int factor)
            throws ExecutionException, InterruptedException {
        AdminRequest.Builder request = AdminRequest.newBuilder();
        request.getChangeReplicationFactorBuilder().setReplicationFactor(factor);
        topic.ifPresent(request.getChangeReplicationFactorBuilder()::setTopic);
        run(request);
        if (factor == 2) {
            System.err.println(
                    "Warning: a majority of two replicas is both, so such a topic takes no writes while either node is down.");
        }
    }

    void run(AdminRequest.Builder request) throws ExecutionException, InterruptedException {
        List<Move> moves = cluster.askController(request.setDryRun(dryRun).build()).getPlan().getPlannedList().stream()
                .map(Move::of)
                .toList();
        if (!output.isJson()) {
            print(moves);
        }
        if (dryRun || noWait) {
            output.print(new Result(moves, dryRun, false, null), () -> {});
            return;
        }
        awaitMoves();
        // A change of one topic leaves the others' leaders alone.
        long left = electPreferredLeaders(
                request.getChangeReplicationFactor().hasTopic()
                        ? moves.stream()
                                .map(move -> new TopicPartition(move.topic(), move.partition()))
                                .collect(Collectors.toSet())
                        : null);
        output.print(
                new Result(moves, false, true, left),
                left == 0
                        ? "Done."
                        : "Done, but %s cannot go to the preferred leader now."
                                .formatted(HumanFormat.count(left, "partition")));
    }

    private void print(List<Move> moves) {
        if (!moves.isEmpty()) {
            Table table = new Table("PARTITION", "FROM", "TO");
            moves.stream()
                    .limit(dryRun ? Long.MAX_VALUE : MAX_PRINTED)
                    .forEach(move -> table.add(move.topic() + "-" + move.partition(), move.from(), move.to()));
            table.print();
            if (!dryRun && moves.size() > MAX_PRINTED) {
                System.out.printf("  and %d more%n", moves.size() - MAX_PRINTED);
            }
        }
        System.out.println((dryRun ? "Would move " : "Moving ") + HumanFormat.count(moves.size(), "partition") + ".");
    }

    private void awaitMoves() throws InterruptedException {
        long reportedNanos = System.nanoTime();
        for (boolean hadController = true; ; Thread.sleep(POLL_MS)) {
            StatusReport status = StatusReport.of(cluster.status(StatusRequest.getDefaultInstance()));
            Integer left = status.partitions().moving();
            if (left != null && left == 0) {
                return;
            }
            if (hadController && status.controller() == null) {
                output.progress().println("Waiting for a controller, without which no move can finish.");
            }
            hadController = status.controller() != null;
            if (System.nanoTime() - reportedNanos > SECONDS.toNanos(10)) {
                reportedNanos = System.nanoTime();
                output.progress()
                        .printf(
                                "%s still moving. That goes on if you press Ctrl-C; 'varve cluster status' says more.%n",
                                left == null ? "Partitions may be" : HumanFormat.count(left, "partition"));
            }
        }
    }

    /** Returns the number of partitions that keep another leader. */
    private long electPreferredLeaders(@Nullable Set<TopicPartition> only)
            throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            return admin.electLeaders(ElectionType.PREFERRED, only).partitions().get().values().stream()
                    .flatMap(Optional::stream)
                    .filter(refusal -> !(refusal instanceof ElectionNotNeededException))
                    .count();
        }
    }
}
