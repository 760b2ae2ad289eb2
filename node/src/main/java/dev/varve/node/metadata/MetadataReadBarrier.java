package dev.varve.node.metadata;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.varve.replication.replica.ConfigFreshness;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;

/**
 * Confirms that this node's metadata image is up to date before a replica deletes anything, much like Raft's ReadIndex.
 * The image is up to date once it has reached the newest among a majority of the voters. No peer is asked while no
 * replica needs to know. Thread-safe.
 */
public final class MetadataReadBarrier implements ConfigFreshness {
    private static final long VALID_NANOS = SECONDS.toNanos(1);
    private static final long ANSWER_MS = 500;
    private static final long RETRY_MS = 250;

    private final MetadataView metadata;
    private final Set<Integer> voters;
    private final IntFunction<CompletableFuture<Long>> askSequenceNr;

    /** At most one for each replica. */
    private final Set<Runnable> waiting = new LinkedHashSet<>();

    private volatile long confirmedNanos = System.nanoTime() - VALID_NANOS;
    private boolean asking;

    /** {@code askSequenceNr} returns the sequence number of a voter's image, or fails. */
    public MetadataReadBarrier(
            MetadataView metadata, Set<Integer> voters, IntFunction<CompletableFuture<Long>> askSequenceNr) {
        this.metadata = metadata;
        this.voters = voters;
        this.askSequenceNr = askSequenceNr;
    }

    @Override
    public boolean isCurrent(UUID topicId, long version, Runnable wake) {
        if (System.nanoTime() - confirmedNanos < VALID_NANOS) {
            // If the version has moved on, the replica's new settings are on their way and will wake it.
            MetadataImage image = metadata.image();
            return image.topic(topicId)
                    .filter(topic -> image.configVersionOf(topic) == version)
                    .isPresent();
        }
        synchronized (this) {
            waiting.add(wake);
            if (asking) {
                return false;
            }
            asking = true;
        }
        ask();
        return false;
    }

    private void ask() {
        long askedNanos = System.nanoTime();
        List<Long> answers = new ArrayList<>();
        CompletableFuture<Long> furthest = new CompletableFuture<>();
        for (int voter : voters) {
            var unused = askSequenceNr.apply(voter).thenAccept(sequenceNr -> {
                synchronized (answers) {
                    answers.add(sequenceNr);
                    if (answers.size() > voters.size() / 2) {
                        furthest.complete(Collections.max(answers));
                    }
                }
            });
        }
        var unused = furthest.completeOnTimeout(Long.MAX_VALUE, ANSWER_MS, MILLISECONDS)
                .thenCompose(
                        wanted -> metadata.reached(wanted, RETRY_MS).thenApply(done -> metadata.sequenceNr() >= wanted))
                .thenAccept(reached -> {
                    if (reached) {
                        confirm(askedNanos);
                    } else {
                        ask();
                    }
                });
    }

    private void confirm(long askedNanos) {
        List<Runnable> woken;
        synchronized (this) {
            confirmedNanos = askedNanos;
            asking = false;
            woken = List.copyOf(waiting);
            waiting.clear();
        }
        woken.forEach(Runnable::run);
    }
}
