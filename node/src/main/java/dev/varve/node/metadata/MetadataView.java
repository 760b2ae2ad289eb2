package dev.varve.node.metadata;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.varve.proto.journal.JournalRecord;
import dev.varve.proto.journal.Serialized;
import dev.varve.replication.journal.Journal;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * This node's image of the metadata. It shows nothing until its replica has caught up with a leader, so
 * a node that restarts never acts on a past in which a deleted topic still existed. Thread-safe.
 */
public final class MetadataView implements Journal.Listener {
    private record Waiter(long sequenceNr, CompletableFuture<Void> reached) {}

    private final Consumer<MetadataImage> onChange;
    private final Consumer<Throwable> halt;
    private final CompletableFuture<Void> ready = new CompletableFuture<>();

    /** Each ends with its client's request. */
    private final Set<Waiter> waiters = ConcurrentHashMap.newKeySet();

    private MetadataImage folded = MetadataImage.EMPTY;
    private long foldedSequenceNr;
    private volatile MetadataImage image = MetadataImage.EMPTY;
    private volatile long sequenceNr;

    public MetadataView(Consumer<MetadataImage> onChange, Consumer<Throwable> halt) {
        this.onChange = onChange;
        this.halt = halt;
    }

    public MetadataImage image() {
        return image;
    }

    /** That of the last event in the image. */
    public long sequenceNr() {
        return sequenceNr;
    }

    /** Completes with the first image of a founded cluster. */
    public CompletableFuture<Void> ready() {
        return ready;
    }

    /** Completes when the image includes an event, or when the time is up. */
    public CompletableFuture<Void> reached(long wanted, long timeoutMs) {
        Waiter waiter = new Waiter(wanted, new CompletableFuture<>());
        waiters.add(waiter);
        wakeWaiters();
        return waiter.reached().completeOnTimeout(null, timeoutMs, MILLISECONDS).thenRun(() -> waiters.remove(waiter));
    }

    @Override
    public void onEvents(List<JournalRecord> events) throws IOException {
        for (JournalRecord record : events) {
            Serialized payload = record.getEvent().getPayload();
            folded = folded.apply(MetadataEventSerializer.parse(
                    payload.getSerializerId(), payload.getManifest(), payload.getBytes()));
            foldedSequenceNr = record.getEvent().getSequenceNr();
        }
    }

    @Override
    public void onCurrent() {
        if (foldedSequenceNr > sequenceNr) {
            image = folded;
            sequenceNr = foldedSequenceNr;
            onChange.accept(folded);
            ready.complete(null);
            wakeWaiters();
        }
    }

    @Override
    public void onFailure(Throwable cause) {
        halt.accept(cause);
    }

    private void wakeWaiters() {
        waiters.stream()
                .filter(waiter -> waiter.sequenceNr() <= sequenceNr)
                .forEach(waiter -> waiter.reached().complete(null));
    }
}
