package dev.varve.node.disk;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.node.config.MaintenanceConfig;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.segment.Scrub;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads every segment again and again at a low rate, so that damage is found while the other copies are still good. */
public final class Scrubber {
    private static final Logger LOG = LoggerFactory.getLogger(Scrubber.class);
    private static final long FIRST_PAUSE_MS = 60_000;
    private static final long ANSWER_MS = 5000;

    /** What a segment costs besides its bytes, which keeps thousands of tiny ones from being read in a burst. */
    private static final int OPENING_BYTES = 16 << 10;

    private final LocalReplicas replicas;
    private final long pauseMs;
    private final BackgroundPace pace;
    private final RateLimit rate = new RateLimit();
    private final CountDownLatch stopped = new CountDownLatch(1);

    public Scrubber(LocalReplicas replicas, MaintenanceConfig policy, BackgroundPace pace) {
        this.pace = pace;
        this.replicas = replicas;
        this.pauseMs = policy.scrubIntervalMs();
        rate.setRate(policy.scrubBytesPerSecond());
    }

    public void start() {
        new DefaultThreadFactory("varve-scrub", true, Thread.MIN_PRIORITY)
                .newThread(this::run)
                .start();
    }

    public void stop() {
        stopped.countDown();
    }

    private void run() {
        try {
            pause(Math.min(pauseMs, FIRST_PAUSE_MS));
            while (true) {
                // In random order, so that a node which restarts often still gets to all of them.
                List<ReplicaHandle> all = new ArrayList<>(replicas.all());
                Collections.shuffle(all);
                all.forEach(this::scrub);
                pause(pauseMs);
            }
        } catch (CancellationException stopping) {
            LOG.debug("the scrub has stopped", stopping);
        }
    }

    private void scrub(ReplicaHandle replica) {
        for (Scrub segment :
                replica.call(Request.ListScrubs::new, ANSWER_MS).join().orElse(List.of())) {
            if (replica.diskHangs() || replica.status().equals(ReplicaStatus.OFFLINE)) {
                return;
            }
            try {
                pace(OPENING_BYTES);
                segment.verify(this::pace);
            } catch (IOException e) {
                // It may only have been compacted or deleted meanwhile. The replica can tell.
                replica.send(new Request.VerifySegment(segment.baseOffset(), answer -> {}));
            }
        }
    }

    private void pace(int bytes) {
        pace.spendAndPause(bytes);
        rate.spend(bytes);
        long waitMs = rate.waitMs();
        if (waitMs > 0) {
            pause(waitMs + 100); // Fewer and longer pauses cost less.
        }
    }

    private void pause(long durationMs) {
        try {
            if (stopped.await(durationMs, MILLISECONDS)) {
                throw new CancellationException();
            }
        } catch (InterruptedException e) {
            throw new CancellationException();
        }
    }
}
