package dev.varve.replication.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.Request;
import dev.varve.replication.simulator.SimulatedNode;
import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.apache.kafka.common.record.internal.SimpleRecord;

/**
 * One partition's workload: idempotent producers that retry until they are acknowledged, and a reader that sometimes
 * deletes records.
 */
final class Clients {
    private static final int PRODUCERS = 3;

    private final SimulatedCluster cluster;
    private final int partition;
    private final History history;
    private final RandomGenerator random;
    private final int pauseMs;
    private final List<RetryingProducer> producers = new ArrayList<>();
    private boolean stopping;

    Clients(SimulatedCluster cluster, int partition) {
        this.cluster = cluster;
        this.partition = partition;
        this.history = cluster.histories.get(partition);
        this.random = cluster.random;
        this.pauseMs = random.nextInt(20, 400);
    }

    void start() {
        IntStream.range(0, PRODUCERS)
                .forEach(id -> producers.add(new RetryingProducer(
                        cluster,
                        partition,
                        id,
                        pauseMs,
                        sequence -> batch(id, sequence),
                        (offset, record) -> history.onSeen(
                                offset, UTF_8.decode(record.value().duplicate()).toString()))));
        readOrTrim();
    }

    void stop() {
        stopping = true;
        producers.forEach(RetryingProducer::stop);
    }

    boolean isDone() {
        return producers.stream().allMatch(RetryingProducer::isDone);
    }

    private SimpleRecord[] batch(int id, int sequence) {
        return IntStream.range(sequence, sequence + random.nextInt(1, 4))
                .mapToObj(each -> new SimpleRecord(
                        each, (id + "-" + each + "-" + "x".repeat(random.nextInt(200))).getBytes(UTF_8)))
                .toArray(SimpleRecord[]::new);
    }

    private void readOrTrim() {
        if (stopping) {
            return;
        }
        SimulatedNode node = cluster.nodes.get(random.nextInt(cluster.nodes.size()));
        long offset = node.status(partition).commitOffset() - random.nextLong(1, 40);
        int rots = node.rots;
        node.handle(partition, new Request.Read(offset, random.nextInt(2000), outcome -> {
            if (outcome instanceof ReplicaResult.Done<FileSlice> done && node.rots == rots) {
                onRead(done.value());
            }
        }));
        cluster.scheduler.after(random.nextInt(200), this::readOrTrim);
    }

    private void onRead(FileSlice slice) {
        try {
            Batches.values(slice.copy()).forEach(history::onSeen);
        } catch (IOException e) {
            if (!CachedFile.wasClosed(e)) {
                throw new UncheckedIOException(e);
            }
        }
        if (random.nextInt(40) == 0) {
            long offset = slice.endOffset() - random.nextInt(2); // Perhaps inside a batch.
            history.onLogStartAsked(offset);
            cluster.anyLeaderOf(partition).handle(partition, new Request.RaiseLogStart(offset, 800, outcome -> {}));
        }
    }
}
