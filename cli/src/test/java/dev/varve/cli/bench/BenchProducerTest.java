package dev.varve.cli.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;

/** A run that starts in the past stands for a cluster that has blocked its producer since then. */
class BenchProducerTest {
    private static final Workload PACED = new Workload("t", 1, 100, 0, 1, 1000, false, Map.of());

    private final MockProducer<byte[], byte[]> producer =
            new MockProducer<>(true, null, new ByteArraySerializer(), new ByteArraySerializer());
    private final BenchRecorder recorder = new BenchRecorder();

    @Test
    void aStallCountsAgainstEveryRecordThatWasDueDuringIt() {
        BenchResult result = run(PACED, /* agoMs= */ 2000, /* graceSeconds= */ 3600);

        assertThat(result.records()).isEqualTo(1000);
        assertThat(result.acknowledgedMs().p50()).isGreaterThanOrEqualTo(1495);
        assertThat(result.acknowledgedMs().max()).isGreaterThanOrEqualTo(2000);
    }

    @Test
    void recordsThatAreGivenUpAreCountedWithTheirWait() {
        BenchResult result = run(PACED, /* agoMs= */ 5000, /* graceSeconds= */ 1);

        assertThat(producer.history()).isEmpty();
        assertThat(result.unsent()).isEqualTo(1000);
        assertThat(result.acknowledgedMs().p50()).isGreaterThanOrEqualTo(4495);
    }

    @Test
    void unpacedWritesClaimNoPercentiles() {
        Workload unpaced = new Workload("t", 1, 100, 0, 1, Workload.UNPACED, false, Map.of());
        new BenchProducer(producer, unpaced, 0).run(BenchRun.beginning(SECONDS.toNanos(3600), 0, 50));

        assertThat(producer.history()).hasSize(50);
        recorder.onAcknowledged(1);
        assertThat(recorder.result(unpaced, 1).acknowledgedMs()).isNull();
    }

    private BenchResult run(Workload workload, long agoMs, long graceSeconds) {
        long start = System.nanoTime() - MILLISECONDS.toNanos(agoMs);
        long end = start + SECONDS.toNanos(1);
        new BenchProducer(producer, workload, 0)
                .run(new BenchRun(1, start, end, end + SECONDS.toNanos(graceSeconds), 0, recorder));
        return recorder.result(workload, end - start);
    }
}
