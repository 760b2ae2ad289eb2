package dev.varve.replication.replica.budget;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** Real logs of several topics on one node, which has room for 100 producers and 100 segments. */
class HeapUseTest {
    private static final LogConfig TINY_SEGMENTS = new LogConfig(1024, 1024, 4096, 1 << 30, RetentionPolicy.KEEP_ALL);

    private final HeapBudgets budgets = new HeapBudgets(new TopicBudget(100), new TopicBudget(100));
    private final FileCache files = new FileCache(new SimulatedDisk(new SplittableRandom(1)), 16);
    private final ArrayDeque<Replica> woken = new ArrayDeque<>();
    private int replicas;
    private long nowMs;

    @Test
    void aTopicOfShortLivedProducersIsRefusedNewOnesOnAllItsPartitionsAndNoOtherTopicIs() throws Exception {
        Replica first = new Replica("churn", LogConfig.DEFAULTS);
        Replica second = new Replica("churn", LogConfig.DEFAULTS);

        assertThat(first.admit(50) + second.admit(500)).isEqualTo(75);
        assertThat(first.admit(500)).isZero();
        assertThat(first.produce(Batches.idempotent(0, 0, 1, "known"))).isTrue();
        assertThat(first.produce(Batches.of("not idempotent"))).isTrue();
        assertThat(new Replica("calm", LogConfig.DEFAULTS).admit(10)).isEqualTo(10);
        assertThat(budgets.producers().heaviestOverShare()).contains(new TopicBudget.Use("churn", 75));

        second.use.close();
        assertThat(budgets.producers().heaviestOverShare()).isEmpty();
        assertThat(first.admit(1)).isOne();
    }

    @Test
    void onAFullNodeTheHeaviestTopicForgetsItsLongestSilentProducersForTheOthers() throws Exception {
        Replica churn = new Replica("churn", LogConfig.DEFAULTS);
        Replica follower = new Replica("followed", LogConfig.DEFAULTS);
        churn.admit(500);
        for (int id = 0; id < 25; id++) {
            follower.append(Batches.idempotent(id, 0, 0, "v"));
        }

        assertThat(new Replica("calm", LogConfig.DEFAULTS).admit(10)).isEqualTo(10);

        assertThat(budgets.producers().total()).isEqualTo(100);
        assertThat(follower.log.producers().size()).isEqualTo(25);
        assertThat(churn.log.producers().knows(9)).isFalse();
        assertThat(churn.log.producers().knows(10)).isTrue();
    }

    @Test
    void aFollowerOfALeaderWithMoreHeapStaysWithinItsOwn() throws Exception {
        Replica follower = new Replica("churn", LogConfig.DEFAULTS);
        for (int id = 0; id < 500; id++) {
            follower.append(Batches.idempotent(id, 0, 0, "v"));
        }

        assertThat(follower.log.producers().size()).isEqualTo(100);
    }

    @Test
    void aTopicOfTinySegmentsGetsLargeOnesAndAnotherKeepsItsOwnSize() throws Exception {
        Replica tiny = new Replica("tiny", TINY_SEGMENTS);
        Replica timed = new Replica(
                "timed",
                LogConfig.DEFAULTS.withLargeSegments(new RetentionPolicy(-1, -1, 0.1, true, 1, 0, 1, 0, null)));
        tiny.fill(500);
        assertThat(tiny.log.segmentCount()).isEqualTo(75);
        assertThat(tiny.log.endOffset()).isEqualTo(500);

        timed.fill(10);
        assertThat(timed.log.segmentCount()).isEqualTo(10);
        timed.fill(500);
        assertThat(budgets.segments().total()).isLessThan(100);
    }

    @Test
    void theRollsThatRetentionNeedsGoOnUpToTwiceTheBudget() throws Exception {
        // Nothing is deleted here, as when no majority can vote.
        Replica sized = new Replica(
                "sized",
                LogConfig.DEFAULTS.withLargeSegments(
                        new RetentionPolicy(-1, 1000, 0.1, true, SaturatingTime.NEVER, 0, 1, 0, null)));

        sized.fill(500);

        assertThat(sized.log.segmentCount()).isEqualTo(200);
    }

    private final class Replica {
        final Log log;
        final HeapUse use;
        final LogConfig config;
        long nextProducer;

        Replica(String topic, LogConfig config) throws IOException {
            this.config = config;
            log = Log.create(new LogDirectory(files, SimulatedDisk.ROOT.resolve(topic + "-" + replicas++)), config);
            use = new HeapUse(budgets, topic, () -> woken.add(this));
            use.poll(log, 0, config);
        }

        /** Returns how many of so many new producers are taken. */
        int admit(int producers) throws Exception {
            int taken = 0;
            for (int i = 0; i < producers; i++) {
                taken += produce(Batches.idempotent(nextProducer++, 0, 0, "v")) ? 1 : 0;
            }
            return taken;
        }

        void fill(int batches) throws Exception {
            for (int i = 0; i < batches; i++) {
                append(Batches.of("x".repeat(600)));
            }
        }

        boolean produce(ByteBuffer batch) throws Exception {
            boolean taken = !use.refuses(Batch.first(batch), log);
            if (taken) {
                append(batch);
            }
            return taken;
        }

        void append(ByteBuffer batch) throws Exception {
            log.appendProduced(Batch.first(batch), 0, ++nowMs);
            for (Replica next = this; next != null; next = woken.poll()) {
                next.use.poll(next.log, 0, next.config);
            }
        }
    }
}
