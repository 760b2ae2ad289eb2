package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.core.Payload;
import dev.varve.replication.replica.Outcome;
import dev.varve.replication.replica.Refusal;
import dev.varve.replication.replica.Request;
import dev.varve.storage.producer.Written;
import dev.varve.storage.segment.Slice;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.random.RandomGenerator;

/** Idempotent producers that retry until they are acknowledged, a reader, and someone who trims the log. */
final class Clients {
    private static final int PRODUCERS = 3;

    private final SimulatedCluster cluster;
    private final int partition;
    private final History history;
    private final RandomGenerator random;
    private final int pauseMs;
    private boolean stopping;
    private int producing;

    Clients(SimulatedCluster cluster, int partition) {
        this.cluster = cluster;
        this.partition = partition;
        this.history = cluster.histories.get(partition);
        this.random = cluster.random;
        this.pauseMs = random.nextInt(20, 400);
    }

    void start() {
        for (int id = 0; id < PRODUCERS; id++) {
            producing++;
            new Producer(id).sendNext();
        }
        readOrTrim();
    }

    /** Producers finish the batch that they are on. */
    void stop() {
        stopping = true;
    }

    boolean isDone() {
        return producing == 0;
    }

    /** Any node that thinks it leads, for clients go by stale metadata too. */
    private SimulatedNode pickNode() {
        List<SimulatedNode> leaders = cluster.nodes.stream()
                .filter(node -> node.status(partition).leading())
                .toList();
        List<SimulatedNode> choices = leaders.isEmpty() ? cluster.nodes : leaders;
        return choices.get(random.nextInt(choices.size()));
    }

    private void readOrTrim() {
        if (stopping) {
            return;
        }
        SimulatedNode node = cluster.nodes.get(random.nextInt(cluster.nodes.size()));
        long offset = node.status(partition).commitOffset() - random.nextLong(1, 40);
        node.handle(partition, new Request.Read(offset, random.nextInt(2000), outcome -> {
            if (outcome instanceof Outcome.Done<Slice> done) {
                onRead(done.value());
            }
        }));
        cluster.scheduler.after(random.nextInt(200), this::readOrTrim);
    }

    private void onRead(Slice slice) {
        try {
            Batches.values(slice.copy()).forEach(history::onSeen);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (random.nextInt(40) == 0) {
            history.onLogStartAsked(slice.endOffset());
            pickNode().handle(partition, new Request.RaiseLogStart(slice.endOffset(), outcome -> {}));
        }
    }

    private final class Producer {
        private final int id;
        private int sequence;
        private long lastOffset = -1;
        private String[] values = new String[0];
        private int attempt;

        Producer(int id) {
            this.id = id;
        }

        void sendNext() {
            if (stopping) {
                producing--;
                return;
            }
            sequence += values.length;
            values = new String[random.nextInt(1, 4)];
            Arrays.setAll(values, i -> id + "-" + (sequence + i) + "-" + "x".repeat(random.nextInt(200)));
            send();
        }

        private void send() {
            int thisAttempt = ++attempt;
            Payload batch = Payload.of(Batches.idempotent(id, 0, sequence, values));
            pickNode()
                    .handle(
                            partition,
                            new Request.Produce(
                                    batch, true, 800, OptionalLong.empty(), outcome -> onAnswer(thisAttempt, outcome)));
            cluster.scheduler.after(1000, () -> onAnswer(thisAttempt, new Outcome.Refused<>(Refusal.TIMED_OUT)));
        }

        private void onAnswer(int answered, Outcome<Written> outcome) {
            if (answered != attempt) {
                return;
            }
            attempt++;
            if (outcome instanceof Outcome.Done<Written> done) {
                assertThat(done.value().baseOffset())
                        .as("offsets of producer %d rise", id)
                        .isGreaterThan(lastOffset);
                lastOffset = done.value().endOffset() - 1;
                for (int i = 0; i < values.length; i++) {
                    history.onSeen(done.value().baseOffset() + i, values[i]);
                }
                cluster.scheduler.after(random.nextInt(pauseMs), this::sendNext);
            } else {
                // A deposed leader may not have this producer's last batch, and so refuse the sequence.
                cluster.scheduler.after(random.nextInt(10, 60), this::send);
            }
        }
    }
}
