package dev.varve.cli.scenario;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.node.util.Text;
import dev.varve.replication.raft.OffsetAndEpoch;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.replica.transaction.Enrolment;
import dev.varve.replication.replica.transaction.MarkerResult;
import dev.varve.replication.replica.transaction.MarkerWrite;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchBuilder;
import dev.varve.storage.batch.BatchValidator;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.producer.AppendInfo;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes a scenario's records, with no retries, and remembers what was acknowledged. It also stands in for the transaction
 * coordinator. Its requests reach any running node, whatever is cut.
 */
final class ScenarioProducer {
    private static final long FIRST_PRODUCER_ID = 1000;

    private record Acknowledged(int topic, long offset, int epoch, String record) {}

    /** {@code sequences} has the next sequence number for each topic that it has written to. */
    private record Transaction(long producerId, Map<Integer, Integer> sequences) {}

    private final ScenarioCluster cluster;
    private final List<Acknowledged> acknowledged = new ArrayList<>();
    private final Set<Acknowledged> lost = new LinkedHashSet<>();
    private final Map<String, Transaction> transactions = new HashMap<>();
    private final Map<Integer, String> failures = new HashMap<>();

    ScenarioProducer(ScenarioCluster cluster) {
        this.cluster = cluster;
    }

    /** Returns what happened. In each topic it stops at the first record that is not acknowledged. */
    List<String> write(Action.Write write, List<Integer> topics) {
        topics.forEach(failures::remove);
        int before = acknowledged.size();
        long startMs = cluster.scheduler.nowMs();
        for (int index = 0; index < write.records().size() && !failures.keySet().containsAll(topics); index++) {
            cluster.advance(Math.max(0, startMs + index * write.everyMs() - cluster.scheduler.nowMs()));
            for (int topic : topics) {
                if (!failures.containsKey(topic)) {
                    send(write, write.records().get(index), topic);
                }
            }
        }
        List<String> results = new ArrayList<>();
        for (int topic : topics) {
            List<Acknowledged> done = acknowledged.stream()
                    .skip(before)
                    .filter(each -> each.topic() == topic)
                    .toList();
            if (!done.isEmpty()) {
                long first = done.get(0).offset();
                results.add(cluster.about(
                        topic,
                        done.size() == 1
                                ? "Acknowledged at offset " + first + "."
                                : "Acknowledged at offsets %d to %d."
                                        .formatted(
                                                first, done.get(done.size() - 1).offset())));
            }
            failureIn(topic).ifPresent(failure -> results.add(cluster.about(topic, failure)));
        }
        return results;
    }

    private void send(Action.Write write, Action.Item item, int topic) {
        Optional<SimulatedNode> target = write.node() == NodeChoice.Role.LEADER
                ? cluster.awaitLeader(topic)
                : cluster.find(write.node(), topic).stream().findFirst();
        if (target.isEmpty()) {
            failures.put(topic, "%s was not sent, because no node has that role.".formatted(Text.quote(item.text())));
            return;
        }
        SimulatedNode node = target.get();
        Transaction transaction = write.transaction() == null
                ? null
                : transactions.computeIfAbsent(
                        write.transaction(),
                        name -> new Transaction(FIRST_PRODUCER_ID + transactions.size(), new TreeMap<>()));
        ReplicaResult<AppendInfo> answer;
        try {
            BatchValidator rules = node.configOf(topic).rules();
            Batch batch = rules.admit(
                    batchOf(item, write.valueBytes(), transaction, topic).bytes(), node.wallClockMs());
            Payload payload = Payload.of(rules.recompress(batch).orElse(batch).bytes());
            answer = cluster.ask(node, topic, replyTo -> {
                var produce = new Request.Produce(
                        payload,
                        write.acksAll(),
                        (int) ScenarioCluster.CLIENT_TIMEOUT_MS,
                        OptionalLong.empty(),
                        replyTo);
                return transaction == null
                        ? produce
                        : new Request.ProduceInTransaction(
                                produce, true, enrolment -> enrolment.accept(new Enrolment.Enrolled(0)));
            });
        } catch (InvalidBatchException e) {
            answer = new ReplicaResult.Invalid<>(e);
        }
        if (answer instanceof ReplicaResult.Done<AppendInfo> done) {
            long offset = done.value().baseOffset();
            acknowledged.add(new Acknowledged(
                    topic, offset, node.status(topic).epochHistory().epochAt(offset), item.text()));
            if (transaction != null) {
                transaction.sequences().merge(topic, 1, Integer::sum);
            }
        } else {
            failures.put(
                    topic,
                    "Node %d did not acknowledge %s: %s."
                            .formatted(node.id, Text.quote(item.text()), ScenarioCluster.reasonOf(answer)));
        }
    }

    private Batch batchOf(Action.Item item, int valueBytes, @Nullable Transaction transaction, int topic) {
        String text = item.value();
        byte[] key = item.key() == null ? null : item.key().getBytes(UTF_8);
        byte[] value =
                text == null ? null : (text + " ".repeat(Math.max(0, valueBytes - text.length()))).getBytes(UTF_8);
        return transaction == null
                ? BatchBuilder.ofOneRecord(cluster.wallClockMs(), key, value)
                : BatchBuilder.inTransaction(
                        transaction.producerId(),
                        transaction.sequences().computeIfAbsent(topic, first -> 0),
                        cluster.wallClockMs(),
                        key,
                        value);
    }

    /** Writes a marker to each topic of the transaction. */
    List<String> end(Action.EndTransaction end) {
        Transaction transaction = transactions.get(end.transaction());
        if (transaction == null) {
            return List.of("The transaction has sent nothing.");
        }
        var marker = new MarkerWrite(
                new TransactionMarker(transaction.producerId(), (short) 1, end.commit(), 0), true, OffsetAndEpoch.NONE);
        List<String> results = new ArrayList<>();
        for (int topic : transaction.sequences().keySet()) {
            SimulatedNode leader = cluster.awaitLeader(topic)
                    .orElseThrow(
                            () -> new StepFailedException(cluster.nameOf(topic) + " has no leader to take the marker"));
            ReplicaResult<MarkerResult> answer = cluster.ask(
                    leader,
                    topic,
                    replyTo -> new Request.WriteMarker(marker, (int) ScenarioCluster.CLIENT_TIMEOUT_MS, replyTo));
            results.add(cluster.about(
                    topic,
                    answer instanceof ReplicaResult.Done<MarkerResult>
                            ? "The marker is at offset %d."
                                    .formatted(leader.status(topic).endOffset() - 1)
                            : "The marker was not acknowledged: %s.".formatted(ScenarioCluster.reasonOf(answer))));
        }
        return results;
    }

    /** Why the last write to a topic was not acknowledged in full. */
    Optional<String> failureIn(int topic) {
        return Optional.ofNullable(failures.get(topic));
    }

    /** A record is lost once the leader of a later epoch serves without it. Retention and compaction lose nothing. */
    void noteLosses() {
        for (Acknowledged record : acknowledged) {
            cluster.leaderOf(record.topic())
                    .map(leader -> leader.status(record.topic()))
                    .filter(leader -> leader.epoch() > record.epoch() && record.offset() >= leader.logStart())
                    .filter(leader -> record.offset() >= leader.endOffset()
                            || leader.epochHistory().epochAt(record.offset()) != record.epoch())
                    .ifPresent(leader -> lost.add(record));
        }
    }

    List<String> lostFrom(int topic) {
        return acknowledged.stream()
                .filter(record -> record.topic() == topic && lost.contains(record))
                .map(Acknowledged::record)
                .toList();
    }
}
