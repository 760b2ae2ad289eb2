package dev.varve.node.metadata;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.proto.journal.JournalRecord;
import dev.varve.proto.journal.JournalWrite;
import dev.varve.replication.journal.Journal;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Holds this node's current metadata image, like Kafka's MetadataLoader and KRaftMetadataCache. It shows no image until
 * its replica has caught up with a leader, so a node that restarts never acts on old metadata in which a deleted topic
 * still exists. Thread-safe.
 */
public final class MetadataView implements Journal.Listener {
    private record Waiter(long sequenceNr, CompletableFuture<Void> reached) {}

    final MetadataLease lease = new MetadataLease();

    private final List<Consumer<MetadataImage>> listeners = new CopyOnWriteArrayList<>();
    private final Consumer<Throwable> halt;
    private final CompletableFuture<Void> ready = new CompletableFuture<>();

    /** Bounded, since each waiter is removed when its client's request ends. */
    private final Set<Waiter> waiters = ConcurrentHashMap.newKeySet();

    /** What this node's own replica holds. It belongs to the journal's thread. */
    private ImageHistory replayed = ImageHistory.EMPTY;

    /** The image in use: the replayed one, or a later one that {@link MetadataCatchUp} has fetched from peers. */
    private volatile ImageHistory shown = ImageHistory.EMPTY;

    /** The image has all that this node's own replica holds below this offset. */
    private volatile long appliedOffset = -1;

    private volatile BooleanSupplier soleVoter = () -> false;
    private volatile Predicate<MetadataImage> mayShow = image -> true;

    public MetadataView(Consumer<Throwable> halt) {
        this.halt = halt;
    }

    /** The listener gets each later image, one at a time, before anyone who waits for that image is woken. */
    public void addListener(Consumer<MetadataImage> listener) {
        listeners.add(listener);
    }

    /**
     * An image that fails this test is not shown, and no listener gets it. So the node neither serves by it nor deletes
     * the replicas that it no longer assigns.
     */
    public void showOnlyIf(Predicate<MetadataImage> test) {
        mayShow = test;
    }

    public MetadataImage image() {
        return shown.image();
    }

    /** The sequence number of the image's last event. */
    public long sequenceNr() {
        return shown.sequenceNr();
    }

    /** Completes with the first image of a bootstrapped cluster. */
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

    /** Whether the image had all of the leader's changes a few seconds ago. If not, it may hold revoked ACLs and users. */
    public boolean isConfirmed() {
        return leaseState() == MetadataLease.State.CONFIRMED;
    }

    /** Whether a peer has changes that this node has not been able to get. */
    public boolean isBehind() {
        return leaseState() == MetadataLease.State.BEHIND;
    }

    /** The image needs no confirmation while this holds, because nothing commits without the only voter. */
    public void trustWhile(BooleanSupplier isSoleVoter) {
        soleVoter = isSoleVoter;
    }

    MetadataLease.State leaseState() {
        MetadataLease.State state = lease.stateAt(nowMs());
        return state != MetadataLease.State.CONFIRMED && soleVoter.getAsBoolean()
                ? MetadataLease.State.CONFIRMED
                : state;
    }

    /** When the image was last known to be as new as the leader's, or {@link MetadataLease#NEVER}. */
    long confirmedAtMs() {
        long nowMs = nowMs();
        return soleVoter.getAsBoolean() ? nowMs : lease.confirmedAtMs();
    }

    long appliedOffset() {
        return appliedOffset;
    }

    ImageHistory history() {
        return shown;
    }

    /** This clock runs while the process is paused, so a node that was frozen knows that its lease has expired. */
    static long nowMs() {
        return NANOSECONDS.toMillis(System.nanoTime());
    }

    @Override
    public void onEvents(List<JournalRecord> events) throws IOException {
        replayed = replayed.plus(JournalWrite.newBuilder()
                .addAllEvents(events.stream().map(JournalRecord::getEvent).toList())
                .build());
    }

    @Override
    public void onCurrent(long offset) {
        show(replayed);
        if (!shown.version().isBefore(replayed.version())) {
            appliedOffset = offset;
        }
    }

    /** Takes committed writes that follow an image which this node has shown in that era. */
    synchronized void onPeersWrites(int era, List<JournalWrite> writes) {
        ImageHistory next = shown;
        if (next.version().era() != era) {
            return;
        }
        try {
            for (JournalWrite write : writes) {
                next = next.plus(write);
            }
            show(next);
        } catch (IOException | RuntimeException e) {
            onFailure(e);
        }
    }

    private synchronized void show(ImageHistory next) {
        if (shown.version().isBefore(next.version()) && mayShow.test(next.image())) {
            shown = next;
            listeners.forEach(listener -> listener.accept(next.image()));
            lease.onImage(next.version());
            if (!ready.isDone()) {
                lease.confirm(nowMs());
                ready.complete(null);
            }
            wakeWaiters();
        }
    }

    @Override
    public void onFailure(Throwable cause) {
        halt.accept(cause);
    }

    private void wakeWaiters() {
        waiters.stream()
                .filter(waiter -> waiter.sequenceNr() <= sequenceNr())
                .forEach(waiter -> waiter.reached().complete(null));
    }
}
