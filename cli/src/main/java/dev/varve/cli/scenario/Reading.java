package dev.varve.cli.scenario;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.replication.Failures;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.StableSlice;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a {@code read_committed} consumer gets from one replica, from its log start on.
 *
 * @param problem why it did not get to the end, as the rest of a sentence about the node
 */
record Reading(List<Stored> records, @Nullable String problem) {
    private static final int FETCH_BYTES = 1 << 20;
    private static final int MAX_SHOWN = 12;

    record Stored(long timestamp, String text) {}

    static Reading of(ScenarioCluster cluster, SimulatedNode node, int topic) {
        List<Stored> records = new ArrayList<>();
        Optional<String> absence = cluster.absence(node, topic);
        if (absence.isPresent()) {
            return new Reading(records, absence.get());
        }
        for (long offset = node.status(topic).logStart();
                offset < node.status(topic).stable().offset(); ) {
            long from = offset;
            ReplicaResult<StableSlice> answer =
                    cluster.ask(node, topic, replyTo -> new Request.ReadStable(from, FETCH_BYTES, replyTo));
            if (!(answer instanceof ReplicaResult.Done<StableSlice> done)) {
                return new Reading(
                        records, "cannot read offset %d: %s".formatted(from, ScenarioCluster.reasonOf(answer)));
            }
            try {
                decode(done.value(), from, records);
            } catch (IOException | InvalidBatchException e) {
                return new Reading(records, "cannot read offset %d: %s".formatted(from, Failures.describe(e)));
            }
            offset = Math.max(from + 1, done.value().slice().endOffset());
        }
        return new Reading(records, null);
    }

    private static void decode(StableSlice fetched, long from, List<Stored> into)
            throws IOException, InvalidBatchException {
        for (Batch batch : Batch.split(fetched.slice().copy())) {
            boolean aborted = batch.isTransactional()
                    && fetched.aborted().stream()
                            .anyMatch(transaction -> transaction.producerId() == batch.producerId()
                                    && transaction.overlaps(batch.baseOffset(), batch.endOffset()));
            for (Records records = new Records(batch); !batch.isControl() && !aborted && records.next(); ) {
                if (records.offset() >= from) {
                    into.add(new Stored(
                            records.timestamp(),
                            new Action.Item(textOf(records.key()), textOf(records.value())).text()));
                }
            }
        }
    }

    private static @Nullable String textOf(@Nullable ByteBuffer bytes) {
        return bytes == null ? null : UTF_8.decode(bytes).toString().stripTrailing();
    }

    List<String> texts() {
        return records.stream().map(Stored::text).toList();
    }

    String describe(int node) {
        if (problem == null) {
            return "Node %d has %s.".formatted(node, list(texts()));
        }
        return "Node %d %s%s."
                .formatted(node, records.isEmpty() ? "" : "gives " + list(texts()) + ", and then ", problem);
    }

    /** As a scenario writes them, or only the first and the last of many. */
    static String list(List<String> records) {
        if (records.size() > MAX_SHOWN) {
            return "%d records, from %s to %s"
                    .formatted(records.size(), records.get(0), records.get(records.size() - 1));
        }
        return records.isEmpty() ? "no records" : String.join(" ", records);
    }
}
