package dev.varve.cli.bench;

import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Sends one producer's share of a workload. A paced one keeps a fixed schedule, however slowly the cluster answers. */
final class BenchProducer {
    /** Longer than any batch, so that values do not compress. */
    private static final byte[] NOISE = new byte[8 << 20];

    static {
        new SplittableRandom(0).nextBytes(NOISE);
    }

    private final Producer<byte[], byte[]> producer;
    private final Workload workload;
    private final int index;
    private final Semaphore inFlightPermits;
    private final ByteBuffer value;
    private final SplittableRandom random = new SplittableRandom();
    private int noiseAt;

    BenchProducer(Producer<byte[], byte[]> producer, Workload workload, int index) {
        this.producer = producer;
        this.workload = workload;
        this.index = index;
        inFlightPermits = new Semaphore(workload.inFlight());
        value = ByteBuffer.allocate(workload.recordBytes());
    }

    /** Returns when every record that it has sent is acknowledged or has failed. */
    void run(BenchRun run) {
        if (workload.isPaced()) {
            keepSchedule(run);
        } else {
            long share = Math.max(1, run.maxRecords() / workload.producers());
            for (long sent = 0; sent < share && shouldContinue(run) && System.nanoTime() - run.endNanos() < 0; sent++) {
                send(run, System.nanoTime());
            }
        }
        producer.flush();
    }

    private void keepSchedule(BenchRun run) {
        long total = (long) ((run.endNanos() - run.startNanos()) / 1e9 * workload.rate());
        for (long turn = index; turn < total && shouldContinue(run); turn += workload.producers()) {
            long dueNanos = run.startNanos() + (long) (turn * 1e9 / workload.rate());
            long now = System.nanoTime();
            for (; now - dueNanos < 0; now = System.nanoTime()) {
                LockSupport.parkNanos(dueNanos - now);
            }
            if (now - run.giveUpNanos() > 0) {
                long left = (total - turn + workload.producers() - 1) / workload.producers();
                run.recorder().onUnsent(left, now - dueNanos, now - run.endNanos());
                return;
            }
            send(run, dueNanos);
        }
    }

    /** Stops early if records have failed and none was acknowledged, as there is then nothing to measure. */
    private static boolean shouldContinue(BenchRun run) {
        return run.recorder().firstFailure.get() == null
                || run.recorder().acknowledged.sum() > 0;
    }

    private void send(BenchRun run, long dueNanos) {
        inFlightPermits.acquireUninterruptibly();
        value.clear().putLong(run.id()).putLong(dueNanos);
        while (value.hasRemaining()) {
            int piece = Math.min(value.remaining(), NOISE.length - noiseAt);
            value.put(NOISE, noiseAt, piece);
            noiseAt = (noiseAt + piece) % NOISE.length;
        }
        byte[] key = workload.keys() == 0
                ? null
                : ByteBuffer.allocate(Integer.BYTES)
                        .putInt(random.nextInt(workload.keys()))
                        .array();
        // The client copies the value before it returns.
        var unused = producer.send(new ProducerRecord<>(workload.topic(), key, value.array()), (written, error) -> {
            if (error == null) {
                run.recorder().onAcknowledged(System.nanoTime() - dueNanos);
            } else {
                run.recorder().onFailed(System.nanoTime() - dueNanos, error);
            }
            inFlightPermits.release();
        });
    }
}
