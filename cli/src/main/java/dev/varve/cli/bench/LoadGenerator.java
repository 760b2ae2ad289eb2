package dev.varve.cli.bench;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** The producers and the consumer of a workload. They stay connected, so that it can run several times. */
public final class LoadGenerator implements AutoCloseable {
    /** How long producers that have fallen behind may go on after the end. */
    private static final Duration GRACE = Duration.ofSeconds(10);

    private static final long BUFFER_BYTES = 64 << 20;

    private final Workload workload;
    private final List<Producer<byte[], byte[]>> producers = new ArrayList<>();
    private @Nullable BenchConsumer reader;

    public LoadGenerator(Map<String, Object> clientSettings, Workload workload) {
        this.workload = workload;
        Map<String, Object> settings = new HashMap<>(Map.of(
                "acks",
                "all",
                "linger.ms",
                0,
                "send.buffer.bytes",
                -1,
                "buffer.memory",
                Math.max(2L * workload.recordBytes(), BUFFER_BYTES / Math.max(2, workload.producers()))));
        settings.putAll(clientSettings);
        settings.putAll(workload.producerSettings());
        try {
            for (int index = 0; index < workload.producers(); index++) {
                settings.put("client.id", "varve-bench-" + index);
                producers.add(new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer()));
                producers.get(index).partitionsFor(workload.topic());
            }
            reader = workload.followed() ? new BenchConsumer(clientSettings, workload.topic()) : null;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /** An unpaced workload also ends once it has sent {@code maxBytes}. {@code eachSecond} gets the figures so far. */
    public BenchResult run(Duration duration, long maxBytes, Consumer<BenchResult> eachSecond)
            throws ExecutionException, InterruptedException {
        List<BenchProducer> senders = new ArrayList<>();
        producers.forEach(producer -> senders.add(new BenchProducer(producer, workload, senders.size())));
        BenchRun run = BenchRun.beginning(duration.toNanos(), GRACE.toNanos(), maxBytes / workload.recordBytes());
        CompletableFuture<Long> answeredNanos = CompletableFuture.allOf(senders.stream()
                        .map(sender -> inThread(() -> sender.run(run)))
                        .toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> System.nanoTime());
        BenchConsumer following = reader;
        CompletableFuture<?> all =
                following == null ? answeredNanos : inThread(() -> following.follow(run, answeredNanos::isDone));
        while (!endsWithinASecond(all)) {
            eachSecond.accept(run.recorder().result(workload, System.nanoTime() - run.startNanos()));
        }
        BenchResult result = run.recorder().result(workload, answeredNanos.get() - run.startNanos());
        Exception failure = run.recorder().firstFailure.get();
        if (failure != null) {
            if (result.records() == 0) {
                throw new ExecutionException(failure);
            }
            System.err.println("varve: the first record to fail was told: " + failure.getMessage());
        }
        return result;
    }

    private static CompletableFuture<Void> inThread(Runnable work) {
        return CompletableFuture.runAsync(work, task -> {
            Thread thread = new Thread(task, "varve-bench");
            thread.setDaemon(true);
            thread.start();
        });
    }

    private static boolean endsWithinASecond(CompletableFuture<?> work)
            throws ExecutionException, InterruptedException {
        try {
            work.get(1, SECONDS);
            return true;
        } catch (TimeoutException e) {
            return false;
        }
    }

    @Override
    public void close() {
        producers.forEach(producer -> producer.close(Duration.ZERO));
        if (reader != null) {
            reader.close();
        }
    }
}
