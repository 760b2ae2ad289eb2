package dev.varve.cli.transaction;

import static java.util.Comparator.comparing;

import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * A transactional id, as {@code varve transaction} shows it.
 *
 * @param startMs when its last transaction began, or null if it has had none
 * @param openMs for how long that has been open, by this machine's clock, or null if it has ended
 */
record TransactionReport(
        String transactionalId,
        String state,
        long producerId,
        int producerEpoch,
        int coordinator,
        long timeoutMs,
        @Nullable Long startMs,
        @Nullable Long openMs,
        List<String> partitions) {

    static final Set<TransactionState> OPEN =
            Set.of(TransactionState.ONGOING, TransactionState.PREPARE_COMMIT, TransactionState.PREPARE_ABORT);

    static TransactionReport of(String id, TransactionDescription description) {
        OptionalLong start = description.transactionStartTimeMs();
        return new TransactionReport(
                id,
                description.state().toString(),
                description.producerId(),
                description.producerEpoch(),
                description.coordinatorId(),
                description.transactionTimeoutMs(),
                start.isPresent() ? start.getAsLong() : null,
                start.isPresent() && OPEN.contains(description.state())
                        ? Math.max(0, System.currentTimeMillis() - start.getAsLong())
                        : null,
                description.topicPartitions().stream()
                        .sorted(comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition))
                        .map(TopicPartition::toString)
                        .toList());
    }

    String toText() {
        List<String> lines = new ArrayList<>();
        lines.add("%s: %s".formatted(Text.oneLine(transactionalId), state));
        lines.add("  Producer %d, epoch %d, coordinated by node %d.".formatted(producerId, producerEpoch, coordinator));
        if (startMs != null && openMs != null) {
            lines.add("  Its transaction began at %s. %s"
                    .formatted(HumanFormat.ago(startMs, startMs + openMs), outlook(openMs)));
            lines.add("  Partitions: " + String.join(", ", partitions));
        } else {
            lines.add("  It has no transaction open. Its timeout is %s.".formatted(HumanFormat.duration(timeoutMs)));
        }
        return String.join("\n", lines);
    }

    private String outlook(long ageMs) {
        return state.equals(TransactionState.ONGOING.toString())
                ? "Unless it ends first, it is aborted in %s."
                        .formatted(HumanFormat.duration(Math.max(0, timeoutMs - ageMs)))
                : "It is decided, and ends as soon as all its partitions take writes.";
    }
}
