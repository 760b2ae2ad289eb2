package dev.varve.it.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.internals.RecordHeader;

/** Writes to the topics of a {@link MoveScenario} until it is closed. */
final class MoveLoad implements AutoCloseable {

    static final int KEYS = 20;

    private final AtomicLong clicks = new AtomicLong();
    private final CompletableFuture<Void> running;
    private volatile boolean closing;

    MoveLoad(Side side) {
        running = CompletableFuture.runAsync(() -> run(side), task -> new Thread(task).start());
    }

    /** The acknowledged records of "clicks". */
    long clicks() {
        return clicks.get();
    }

    private void run(Side side) {
        try (var plain = side.producer(Map.of("compression.type", "lz4"));
                var transactional =
                        side.producer(Map.of("transactional.id", "ledger-writer", "compression.type", "zstd"))) {
            transactional.initTransactions();
            for (int round = 0; !closing; round++) {
                transactional.beginTransaction();
                List<Future<?>> sent = new ArrayList<>();
                for (int at = 0; at < 10; at++) {
                    String key = "key-" + (round * 7 + at) % KEYS;
                    String value = round + "/" + at;
                    sent.add(plain.send(new ProducerRecord<>(
                            "orders", null, key, value, List.of(new RecordHeader("round", value.getBytes(UTF_8))))));
                    sent.add(plain.send(new ProducerRecord<>("profiles", key, (round + at) % 9 == 0 ? null : value)));
                    sent.add(plain.send(new ProducerRecord<>("sessions", key, value)));
                    sent.add(plain.send(new ProducerRecord<>("clicks", key, value)));
                    sent.add(transactional.send(new ProducerRecord<>("ledger", key, value)));
                }
                for (Future<?> each : sent) {
                    each.get();
                }
                clicks.addAndGet(10);
                if (round % 3 == 1) {
                    transactional.abortTransaction();
                } else {
                    transactional.commitTransaction();
                }
                Thread.sleep(20); // Paces the load.
            }
        } catch (ExecutionException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void close() {
        closing = true;
        running.join();
    }
}
