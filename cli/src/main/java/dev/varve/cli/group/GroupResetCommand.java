package dev.varve.cli.group;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.GroupOption;
import dev.varve.cli.client.TopicOption;
import dev.varve.cli.output.Table;
import dev.varve.node.config.Units;
import dev.varve.node.util.Json;
import dev.varve.replication.Failures;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code varve group reset}: the counterpart of {@code kafka-consumer-groups.sh --reset-offsets}. */
@Command(
        name = "reset",
        description = "Moves the offsets of a group that has no members. Without --execute it only shows where to.",
        footer = "%nExample: varve group reset billing --to-datetime '2h ago' --execute")
final class GroupResetCommand implements Callable<Integer> {
    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Mixin
    private final GroupOption group = new GroupOption();

    @Option(
            names = "--topic",
            paramLabel = "TOPIC",
            description = "Every partition of this topic (default: those that the group has offsets for).")
    private @Nullable String topic;

    @Option(names = "--partition", paramLabel = "N", description = "Only this partition.")
    private @Nullable Integer partition;

    @CommandLine.ArgGroup(multiplicity = "1")
    private Target target = new Target();

    @Option(names = "--execute", description = "Really move them.")
    private boolean execute;

    @Option(names = "--json", description = "Print JSON.")
    private boolean json;

    static final class Target {
        @Option(names = "--to-earliest", description = "To the oldest record.")
        private boolean earliest;

        @Option(names = "--to-latest", description = "Past the newest record.")
        @SuppressWarnings("unused") // It is what is left when no other is given.
        private boolean latest;

        @Option(names = "--to-offset", paramLabel = "N", description = "To this offset, or the nearest that exists.")
        private @Nullable Long offset;

        @Option(names = "--shift-by", paramLabel = "N", description = "On by this many, or back if negative.")
        private @Nullable Long shift;

        @Option(
                names = "--to-datetime",
                paramLabel = "T",
                description = "To the first record stamped then or later: 2026-03-01T12:00:00Z or '2h ago'.")
        private @Nullable String time;
    }

    private record Move(
            String topic, int partition, @Nullable Long from, long to) {
        TopicPartition place() {
            return new TopicPartition(topic, partition);
        }
    }

    @Override
    public Integer call() throws ExecutionException, InterruptedException {
        String name = group.required();
        OffsetSpec sought = target.time != null
                ? OffsetSpec.forTimestamp(
                        Math.max(0, Units.time("--to-datetime", target.time, System.currentTimeMillis())))
                : target.earliest ? OffsetSpec.earliest() : OffsetSpec.latest();
        List<Move> moves;
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            Map<TopicPartition, OffsetAndMetadata> committed =
                    cluster.await(admin.listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata());
            try {
                GroupCommand.requireNoMembers(admin, name);
            } catch (ExecutionException e) {
                if (topic == null
                        || !(e.getCause() instanceof GroupIdNotFoundException)) { // With a topic, this makes the group.
                    throw e;
                }
            }
            moves = plan(admin, chosen(admin, committed.keySet()), committed, sought);
            if (execute) {
                commit(admin, name, moves);
            }
        }
        if (json) {
            Json.print(Map.of("group", name, "executed", execute, "partitions", moves));
        } else {
            Table table = new Table("TOPIC", "PARTITION", "FROM", "TO");
            moves.forEach(move -> table.add(move.topic(), move.partition(), Table.orDash(move.from()), move.to()));
            table.print();
            System.out.println(execute ? "Moved." : "Nothing has moved. Add --execute to do it.");
        }
        return 0;
    }

    /** The coordinator accepts or refuses each partition separately, so a failure names those that did move. */
    private static void commit(Admin admin, String group, List<Move> moves)
            throws ExecutionException, InterruptedException {
        var result = admin.alterConsumerGroupOffsets(
                group, moves.stream().collect(toMap(Move::place, move -> new OffsetAndMetadata(move.to()))));
        try {
            result.all().get();
        } catch (ExecutionException e) {
            List<TopicPartition> moved = moves.stream()
                    .map(Move::place)
                    .filter(each -> !result.partitionResult(each).isCompletedExceptionally())
                    .toList();
            if (moved.isEmpty()) {
                throw e;
            }
            throw new CommandException("moved only %s: %s".formatted(moved, Failures.describe(e)));
        }
    }

    private List<TopicPartition> chosen(Admin admin, Set<TopicPartition> committed)
            throws ExecutionException, InterruptedException {
        Stream<TopicPartition> all = committed.stream();
        String name = topic;
        if (name != null) {
            if (!admin.listTopics().names().get().contains(name)) {
                throw TopicOption.unknown(name);
            }
            all =
                    requireNonNull(admin.describeTopics(List.of(name))
                                    .allTopicNames()
                                    .get()
                                    .get(name))
                            .partitions()
                            .stream()
                            .map(each -> new TopicPartition(name, each.partition()));
        }
        List<TopicPartition> chosen = all.filter(each -> partition == null || each.partition() == partition)
                .sorted(GroupReport.ORDER)
                .toList();
        if (chosen.isEmpty()) {
            throw new CommandException(
                    partition != null
                            ? "there is no partition " + partition + " to move"
                            : "the group has no offsets; name a topic with --topic");
        }
        return chosen;
    }

    private List<Move> plan(
            Admin admin,
            List<TopicPartition> partitions,
            Map<TopicPartition, OffsetAndMetadata> committed,
            OffsetSpec sought)
            throws ExecutionException, InterruptedException {
        ToLongFunction<TopicPartition> starts = offsets(admin, partitions, OffsetSpec.earliest());
        ToLongFunction<TopicPartition> ends = offsets(admin, partitions, OffsetSpec.latest());
        ToLongFunction<TopicPartition> found = offsets(admin, partitions, sought);
        return partitions.stream()
                .map(each -> {
                    Long from = Optional.ofNullable(committed.get(each))
                            .map(OffsetAndMetadata::offset)
                            .orElse(null);
                    long end = ends.applyAsLong(each);
                    long wanted = target.offset != null
                            ? target.offset
                            : found.applyAsLong(each) < 0 ? end : found.applyAsLong(each);
                    if (target.shift != null) {
                        if (from == null) {
                            throw new CommandException("the group has no offset in " + each + " to shift");
                        }
                        wanted = from + Math.min(target.shift, end);
                    }
                    return new Move(
                            each.topic(),
                            each.partition(),
                            from,
                            Math.max(starts.applyAsLong(each), Math.min(end, wanted)));
                })
                .toList();
    }

    private static ToLongFunction<TopicPartition> offsets(Admin admin, List<TopicPartition> partitions, OffsetSpec spec)
            throws ExecutionException, InterruptedException {
        var found = admin.listOffsets(partitions.stream().collect(toMap(each -> each, each -> spec)))
                .all()
                .get();
        return each -> requireNonNull(found.get(each)).offset();
    }
}
