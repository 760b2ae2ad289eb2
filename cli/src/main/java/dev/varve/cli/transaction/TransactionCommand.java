package dev.varve.cli.transaction;

import dev.varve.cli.client.ClusterOptions;
import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.PartitionArgument;
import dev.varve.cli.output.Output;
import dev.varve.cli.output.Table;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.operations.PartitionName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTransactionsResult;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve transaction}: the counterpart of kafka-transactions.sh. */
@Command(
        name = "transaction",
        description = "Lists, describes and aborts transactions.",
        footer = "%nExample: varve transaction list")
public final class TransactionCommand {
    /** For one DescribeTransactions request. */
    private static final int IDS_PER_REQUEST = 5000;

    @Command(
            name = "list",
            description = "Shows the open transactions, the oldest first.",
            footer = "%nExample: varve transaction list --all")
    void list(
            @Mixin ClusterOptions cluster,
            @Option(names = "--all", description = "Also show the transactional ids that have none open.") boolean all,
            @Mixin Output output)
            throws ExecutionException, InterruptedException {
        List<TransactionReport> reports = new ArrayList<>();
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            var filter = new ListTransactionsOptions().filterStates(all ? Set.of() : TransactionReport.OPEN);
            List<String> ids = cluster.await(admin.listTransactions(filter).all()).stream()
                    .map(TransactionListing::transactionalId)
                    .distinct()
                    .toList();
            for (int from = 0; from < ids.size(); from += IDS_PER_REQUEST) {
                List<String> some = ids.subList(from, Math.min(ids.size(), from + IDS_PER_REQUEST));
                DescribeTransactionsResult described = admin.describeTransactions(some);
                for (String id : some) {
                    // It may have ended or expired since it was listed.
                    find(described, id)
                            .filter(report -> all || report.openMs() != null)
                            .ifPresent(reports::add);
                }
            }
        }
        reports.sort(
                Comparator.<TransactionReport>comparingLong(report -> -Objects.requireNonNullElse(report.openMs(), -1L))
                        .thenComparing(TransactionReport::transactionalId));
        output.print(Map.of("transactions", reports), () -> print(reports, all));
    }

    private static void print(List<TransactionReport> reports, boolean all) {
        if (reports.isEmpty()) {
            System.out.println(
                    all
                            ? "There is no transactional id."
                            : "No transaction is open. --all shows the idle transactional ids.");
            return;
        }
        Table table =
                new Table("TRANSACTIONAL ID", "STATE", "OPEN FOR", "TIMEOUT", "PARTITIONS", "PRODUCER", "COORDINATOR");
        reports.forEach(report -> table.add(
                Text.oneLine(report.transactionalId()),
                report.state(),
                report.openMs() == null ? "-" : HumanFormat.duration(report.openMs()),
                HumanFormat.duration(report.timeoutMs()),
                report.partitions().size(),
                report.producerId() + "/" + report.producerEpoch(),
                report.coordinator()));
        table.print();
    }

    @Command(
            name = "describe",
            description = "Shows a transactional id's producer, and its open transaction.",
            footer = "%nExample: varve transaction describe billing-1")
    void describe(
            @Mixin ClusterOptions cluster,
            @Parameters(paramLabel = "ID", description = "A transactional.id.") String id,
            @Mixin Output output)
            throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            TransactionReport report = require(admin, id);
            output.print(report, report.toText());
        }
    }

    @Command(
            name = "abort",
            description = {
                "Aborts an open transaction in all its partitions, and fences its producer.",
                "With --partition and --producer-id, it also ends one that no coordinator knows."
            },
            footer = "%nExample: varve transaction abort billing-1")
    void abort(
            @Mixin ClusterOptions cluster,
            @Parameters(paramLabel = "ID", arity = "0..1", description = "A transactional.id.") @Nullable String id,
            @Option(
                            names = "--partition",
                            paramLabel = "PARTITION",
                            converter = PartitionArgument.class,
                            description = PartitionArgument.HELP)
                    @Nullable
                    PartitionName partition,
            @Option(names = "--producer-id", paramLabel = "N", description = "The producer that 'varve explain' names.")
                    @Nullable
                    Long producerId,
            @Mixin Output output)
            throws ExecutionException, InterruptedException {
        if (id != null && partition == null && producerId == null) {
            abort(cluster, id, output);
        } else if (id == null && partition != null && producerId != null) {
            abort(cluster, new TopicPartition(partition.getTopic(), partition.getIndex()), producerId, output);
        } else {
            throw new CommandException("give either a transactional id, or --partition and --producer-id");
        }
    }

    private static void abort(ClusterOptions cluster, String id, Output output)
            throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            TransactionReport report = require(admin, id);
            if (!report.state().equals(TransactionState.ONGOING.toString())) {
                throw new CommandException(Text.quote(id)
                        + (report.openMs() == null
                                ? " has no transaction open"
                                : " is in the state %s: its outcome is decided, and it ends as soon as all its partitions take writes"
                                        .formatted(report.state())));
            }
            admin.forceTerminateTransaction(id).result().get();
        }
        output.print(
                Map.of("transactionalId", id, "fenced", true),
                "Fenced the producer of " + Text.oneLine(id) + ". What it had not committed by then is aborted.");
    }

    private static void abort(ClusterOptions cluster, TopicPartition partition, long producerId, Output output)
            throws ExecutionException, InterruptedException {
        ProducerState producer;
        try (Admin admin = Admin.create(cluster.clientSettings())) {
            // Admin would wait for a partition that does not exist until its time is up.
            if (cluster.await(admin.describeTopics(List.of(partition.topic())).allTopicNames()).values().stream()
                    .allMatch(topic -> topic.partitions().size() <= partition.partition())) {
                throw new CommandException("the partition " + Text.quote(partition.toString()) + " does not exist");
            }
            producer =
                    admin
                            .describeProducers(List.of(partition))
                            .partitionResult(partition)
                            .get()
                            .activeProducers()
                            .stream()
                            .filter(each -> each.producerId() == producerId
                                    && each.currentTransactionStartOffset().isPresent())
                            .findFirst()
                            .orElseThrow(() -> new CommandException(
                                    "producer %d has no transaction open in %s".formatted(producerId, partition)));
            admin.abortTransaction(new AbortTransactionSpec(
                            partition,
                            producerId,
                            (short) producer.producerEpoch(),
                            producer.coordinatorEpoch().orElse(0)))
                    .all()
                    .get();
        }
        long start = producer.currentTransactionStartOffset().orElseThrow();
        output.print(
                Map.of("partition", partition.toString(), "producerId", producerId, "firstOffset", start),
                "The transaction that producer %d began at offset %d of %s has ended."
                        .formatted(producerId, start, partition));
    }

    private static TransactionReport require(Admin admin, String id) throws ExecutionException, InterruptedException {
        if (id.isEmpty()) {
            throw new CommandException("the transactional id is empty");
        }
        return find(admin.describeTransactions(List.of(id)), id)
                .orElseThrow(() -> new CommandException(
                        "the transactional id %s does not exist; see 'varve transaction list --all'"
                                .formatted(Text.quote(id))));
    }

    private static Optional<TransactionReport> find(DescribeTransactionsResult described, String id)
            throws ExecutionException, InterruptedException {
        try {
            return Optional.of(
                    TransactionReport.of(id, described.description(id).get()));
        } catch (ExecutionException e) {
            if (e.getCause() instanceof TransactionalIdNotFoundException) {
                return Optional.empty();
            }
            throw e;
        }
    }
}
