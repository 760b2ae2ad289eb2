package dev.varve.replication.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.Payload;
import dev.varve.replication.replica.ReplicaError;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.storage.producer.AppendInfo;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** An idempotent producer that sends one batch at a time, each until it is acknowledged. */
final class RetryingProducer {
    interface Script {
        SimpleRecord[] batchFrom(int sequence);
    }

    private final SimulatedCluster cluster;
    private final int partition;
    private final int id;
    private final int pauseMs;
    private final Script script;
    private final BiConsumer<Long, SimpleRecord> onAcknowledged;
    private SimpleRecord[] records = new SimpleRecord[0];
    private int sequence;
    private long lastOffset = -1;
    private int attempt;
    private boolean stopping;
    private boolean done;

    RetryingProducer(
            SimulatedCluster cluster,
            int partition,
            int id,
            int pauseMs,
            Script script,
            BiConsumer<Long, SimpleRecord> onAcknowledged) {
        this.cluster = cluster;
        this.partition = partition;
        this.id = id;
        this.pauseMs = pauseMs;
        this.script = script;
        this.onAcknowledged = onAcknowledged;
        cluster.scheduler.after(0, this::sendNext);
    }

    /** Sends no new batch, but still retries the current one. */
    void stop() {
        stopping = true;
    }

    boolean isDone() {
        return done;
    }

    void finish() {
        stop();
        assertThat(cluster.scheduler.runUntil(this::isDone, 20_000))
                .as(() -> "every write is acknowledged after healing" + cluster.describe())
                .isTrue();
    }

    private void sendNext() {
        done = stopping;
        if (!done) {
            sequence += records.length;
            records = script.batchFrom(sequence);
            send();
        }
    }

    private void send() {
        int thisAttempt = ++attempt;
        Payload batch =
                Payload.of(MemoryRecords.withIdempotentRecords(Compression.NONE, id, (short) 0, sequence, records)
                        .buffer());
        cluster.anyLeaderOf(partition)
                .handle(
                        partition,
                        new Request.Produce(
                                batch, true, 800, OptionalLong.empty(), outcome -> onAnswer(thisAttempt, outcome)));
        cluster.scheduler.after(1000, () -> onAnswer(thisAttempt, new ReplicaResult.Refused<>(ReplicaError.TIMED_OUT)));
    }

    private void onAnswer(int answered, ReplicaResult<AppendInfo> outcome) {
        if (answered != attempt) {
            return;
        }
        attempt++;
        if (outcome instanceof ReplicaResult.Done<AppendInfo> acknowledged) {
            assertThat(acknowledged.value().baseOffset())
                    .as("offsets of producer %d rise", id)
                    .isGreaterThan(lastOffset);
            lastOffset = acknowledged.value().endOffset() - 1;
            for (int i = 0; i < records.length; i++) {
                onAcknowledged.accept(acknowledged.value().baseOffset() + i, records[i]);
            }
            cluster.scheduler.after(cluster.random.nextInt(pauseMs), this::sendNext);
        } else {
            // A deposed leader may not have this producer's last batch, and so refuse the sequence.
            cluster.scheduler.after(cluster.random.nextInt(10, 60), this::send);
        }
    }
}
