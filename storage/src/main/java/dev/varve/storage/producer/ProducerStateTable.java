package dev.varve.storage.producer;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.OpenTransactions;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The last batches of each idempotent producer; Kafka's ProducerStateManager. Every replica derives it from its own
 * log, so a new leader recognises a retry of what the old one wrote. Producers expire by the node's clock, never by
 * their records' timestamps.
 *
 * <pre>
 * in a FileFormat envelope, "VPRD" version 2, for each producer in the order of their last writes:
 *   0 id (8 bytes)   8 epoch (2)   10 time of last write (8)   18 count of batches, plus 0x40 if it may be ahead (1)
 * and for each of its batches:
 *   0 base sequence (4)   4 leader epoch (4)   8 base offset (8)   16 end offset (8)   24 largest timestamp (8)
 * </pre>
 *
 * <p>A table that has seen a transaction's marker has version 3. A producer's count may then have 0x20 added, and its
 * batches are followed by its last marker: 0 offset (8), 8 coordinator epoch (4), 12 timestamp (8). With 0x80 added too,
 * the marker's producer epoch (2) follows, which is lower than the producer's.
 *
 * <p>It has no file of its own. It is stored in the log's checkpoint, and sent to a follower that restarts at the log
 * start. After a crash, recovery adds the batches that follow the checkpoint.
 */
public final class ProducerStateTable {
    /** As many as a producer may have in flight. */
    private static final int IN_FLIGHT = 5;

    /**
     * The last batches of three leader epochs. While some wait at a deposed leader that does not answer,
     * a producer sends any number to the new one, and retries the old ones only afterwards.
     */
    private static final int BATCHES_KEPT = 3 * IN_FLIGHT;

    /**
     * An earlier leader epoch's batch is forgotten this many offsets later, well before its sequence number can be used
     * again.
     */
    private static final long MAX_OFFSETS_BEHIND = 1L << 30;

    /** Past this, the producer that has been silent longest is forgotten. */
    static final int MAX_PRODUCERS = 20_000;

    private static final FileFormat FORMAT = new FileFormat(0x56505244, 2); // "VPRD"
    private static final FileFormat WITH_MARKERS = new FileFormat(FORMAT.magic(), 3);
    private static final int MARKER_BYTES = 22;

    private static final int PRODUCER_BYTES = 19;
    private static final int BATCH_BYTES = 32;

    /** A flag in the count of batches. */
    private static final int MAY_BE_AHEAD = 0x40;

    private static final int HAS_MARKER = 0x20;

    private static final int HAS_MARKER_EPOCH = 0x80;
    private static final int COUNT_MASK = 0x1f;

    private record LastMarker(long offset, int coordinatorEpoch, long timestamp, short producerEpoch) {}

    private record Sent(int baseSequence, int leaderEpoch, AppendInfo written) {
        int nextSequence() {
            // Sequence numbers wrap to 0.
            return (int) ((baseSequence + written.endOffset() - written.baseOffset()) & Integer.MAX_VALUE);
        }
    }

    private static final class Producer {
        final short epoch;
        final List<Sent> batches = new ArrayList<>(IN_FLIGHT);
        long lastWriteMs;
        /** A hole may hide later batches of this producer, so a gap in its sequence numbers is accepted. */
        boolean mayBeAhead;

        /** It has a transaction open, and so must not be forgotten. */
        boolean pinned;

        @Nullable
        LastMarker marker;

        Producer(short epoch) {
            this.epoch = epoch;
        }

        /** A producer has no batches if a marker has begun its epoch. */
        Optional<Sent> last() {
            return batches.isEmpty() ? Optional.empty() : Optional.of(batches.get(batches.size() - 1));
        }

        int nextSequence() {
            return batches.isEmpty() ? 0 : batches.get(batches.size() - 1).nextSequence();
        }

        Producer from(long offset) {
            batches.removeIf(sent -> sent.written().baseOffset() < offset);
            marker = marker != null && marker.offset() >= offset ? marker : null;
            if (!batches.isEmpty() || marker == null || marker.producerEpoch() == epoch) {
                return this;
            }
            // The higher epoch may be that of a copied batch.
            Producer fenced = new Producer(marker.producerEpoch());
            fenced.marker = marker;
            fenced.lastWriteMs = lastWriteMs;
            fenced.mayBeAhead = true;
            return fenced;
        }

        void remember(Sent sent) {
            int answered = batches.size() - IN_FLIGHT;
            if (answered >= 0 && batches.get(answered).leaderEpoch() == sent.leaderEpoch()) {
                batches.remove(answered);
            }
            batches.add(sent);
            long forgetBelow = sent.written().endOffset() - MAX_OFFSETS_BEHIND;
            while (batches.size() > BATCHES_KEPT
                    || (batches.size() > IN_FLIGHT && batches.get(0).written().baseOffset() < forgetBelow)) {
                batches.remove(0);
            }
        }
    }

    /** In the order of their last writes. */
    private final Map<Long, Producer> producers = new LinkedHashMap<>();

    /**
     * Decides whether a batch is its producer's next. An unknown producer may have been forgotten, and starts anywhere.
     *
     * @return the offsets of the first attempt if it is a retry, or nothing if it should be appended
     * @throws InvalidBatchException if it is neither
     */
    public Optional<AppendInfo> check(Batch batch) throws InvalidBatchException {
        if (batch.producerId() < 0) {
            return Optional.empty();
        }
        Producer known = producers.get(batch.producerId());
        if (known == null) {
            return Optional.empty();
        }
        if (batch.producerEpoch() < known.epoch) {
            throw new InvalidBatchException(
                    BatchError.STALE_PRODUCER_EPOCH,
                    "producer %d sent epoch %d after epoch %d"
                            .formatted(batch.producerId(), batch.producerEpoch(), known.epoch));
        }
        if (known.pinned && !batch.isTransactional()) {
            throw new InvalidBatchException(
                    BatchError.TRANSACTION_IS_OPEN,
                    "producer %d has a transaction open, and sent a batch that is not transactional"
                            .formatted(batch.producerId()));
        }
        if (batch.producerEpoch() > known.epoch) {
            return expect(batch, 0);
        }
        for (Sent sent : known.batches) {
            AppendInfo written = sent.written();
            if (sent.baseSequence() == batch.baseSequence()
                    && written.endOffset() - written.baseOffset() == batch.lastOffsetDelta() + 1L) {
                return Optional.of(written);
            }
        }
        int next = known.nextSequence();
        return known.mayBeAhead && batch.baseSequence() > next ? Optional.empty() : expect(batch, next);
    }

    private static Optional<AppendInfo> expect(Batch batch, int sequence) throws InvalidBatchException {
        if (batch.baseSequence() != sequence) {
            throw new InvalidBatchException(
                    BatchError.OUT_OF_SEQUENCE,
                    "producer %d sent sequence %d, and the next is %d"
                            .formatted(batch.producerId(), batch.baseSequence(), sequence));
        }
        return Optional.empty();
    }

    public int size() {
        return producers.size();
    }

    public boolean knows(long producerId) {
        return producers.containsKey(producerId);
    }

    /** Notes a batch that is now in the log. A control batch must be whole. */
    public void add(Batch batch, long nowMs) {
        if (batch.isPlaceholderForLostRecords()) {
            onUnreadBelow(batch.endOffset());
            pin(OpenTransactions.NONE);
        }
        if (batch.isControl()) {
            TransactionMarker.in(batch).ifPresent(marker -> addMarker(marker, batch, nowMs));
        } else if (batch.producerId() >= 0 && batch.baseSequence() >= 0) {
            Producer producer = touch(batch.producerId(), batch.producerEpoch(), nowMs);
            producer.remember(new Sent(batch.baseSequence(), batch.leaderEpoch(), AppendInfo.of(batch)));
            producer.mayBeAhead = false;
            producer.pinned |= batch.hasTransactionalRecords();
        }
        forgetLongestSilent(producers.size() - MAX_PRODUCERS);
    }

    /** A marker with a higher epoch fences the earlier ones. A repeated one with a lower epoch lowers nothing. */
    private void addMarker(TransactionMarker marker, Batch batch, long nowMs) {
        Producer known = producers.get(marker.producerId());
        short epoch = known == null ? marker.producerEpoch() : (short) Math.max(known.epoch, marker.producerEpoch());
        Producer producer = touch(marker.producerId(), epoch, nowMs);
        producer.mayBeAhead |= known == null; // It may have been forgotten.
        producer.pinned = false;
        producer.marker = new LastMarker(
                batch.baseOffset(), marker.coordinatorEpoch(), batch.maxTimestamp(), marker.producerEpoch());
    }

    /** Makes a producer the latest writer. A new epoch starts with no batches. */
    private Producer touch(long id, short epoch, long nowMs) {
        Producer known = producers.remove(id);
        Producer producer = known != null && known.epoch == epoch ? known : new Producer(epoch);
        if (known != null) {
            producer.marker = known.marker;
            producer.pinned = known.pinned;
        }
        producer.lastWriteMs = nowMs;
        producers.put(id, producer);
        return producer;
    }

    /** Says which producers have a transaction open. The table does not store that. */
    public void pin(OpenTransactions open) {
        Set<Long> ids =
                open.oldestFirst().stream().map(OpenTransaction::producerId).collect(Collectors.toSet());
        producers.forEach((id, producer) -> producer.pinned = ids.contains(id));
    }

    /** Passes over those that have a transaction open, as {@link #forgetSilentSince} does. */
    public void forgetLongestSilent(int count) {
        if (count <= 0) {
            return;
        }
        Iterator<Producer> oldestFirst = producers.values().iterator();
        for (int left = count; left > 0 && oldestFirst.hasNext(); ) {
            if (!oldestFirst.next().pinned) {
                oldestFirst.remove();
                left--;
            }
        }
    }

    /**
     * Forgets what the batches below an offset have told, as if the log began there. They were copied from another cluster,
     * whose producer ids mean other producers here.
     */
    public void forgetBelow(long offset) {
        producers.replaceAll((id, producer) -> producer.from(offset));
        producers.values().removeIf(producer -> producer.batches.isEmpty() && producer.marker == null);
    }

    public void forgetSilentSince(long cutoffMs) {
        for (Iterator<Producer> oldestFirst = producers.values().iterator(); oldestFirst.hasNext(); ) {
            Producer producer = oldestFirst.next();
            if (producer.lastWriteMs >= cutoffMs) {
                return;
            }
            if (!producer.pinned) {
                oldestFirst.remove();
            }
        }
    }

    /**
     * Some batches below an offset are unreadable, so a producer with no later batch may be ahead of its known sequence
     * number.
     */
    public void onUnreadBelow(long offset) {
        producers
                .values()
                .forEach(producer -> producer.mayBeAhead |= producer.last()
                        .filter(last -> last.written().endOffset() > offset)
                        .isEmpty());
    }

    public List<KnownProducer> describe(OpenTransactions open) {
        return producers.keySet().stream()
                .flatMap(id -> describe(id, open).stream())
                .toList();
    }

    public Optional<KnownProducer> describe(long id, OpenTransactions open) {
        Producer producer = producers.get(id);
        if (producer == null) {
            return Optional.empty();
        }
        LastMarker marker = producer.marker;
        Optional<AppendInfo> last = producer.last().map(Sent::written);
        return Optional.of(new KnownProducer(
                id,
                producer.epoch,
                last.isEmpty() ? -1 : (producer.nextSequence() - 1) & Integer.MAX_VALUE,
                marker != null
                                && last.filter(batch -> batch.baseOffset() > marker.offset())
                                        .isEmpty()
                        ? marker.timestamp()
                        : last.orElseThrow().maxTimestamp(),
                marker == null ? -1 : marker.coordinatorEpoch(),
                producer.pinned ? open.of(id).map(OpenTransaction::firstOffset).orElse(-1L) : -1));
    }

    /** Where the remembered batches begin. */
    public Set<Long> baseOffsets() {
        return producers.values().stream()
                .flatMap(producer -> producer.batches.stream())
                .map(sent -> sent.written().baseOffset())
                .collect(Collectors.toSet());
    }

    /** Encodes what is known of the batches below an offset. Replaying the log from there gives the rest. */
    public ByteBuffer encodeBelow(long offset) {
        ByteBuffer body = ByteBuffer.allocate(producers.values().stream()
                .mapToInt(producer -> PRODUCER_BYTES + producer.batches.size() * BATCH_BYTES + MARKER_BYTES)
                .sum());
        producers.forEach((id, producer) -> {
            List<Sent> kept = producer.batches.stream()
                    .filter(sent -> sent.written().baseOffset() < offset)
                    .toList();
            LastMarker marker = producer.marker != null && producer.marker.offset() < offset ? producer.marker : null;
            boolean markerIsOlder = marker != null && marker.producerEpoch() != producer.epoch;
            if (!kept.isEmpty() || marker != null) {
                boolean mayBeAhead = producer.mayBeAhead || (kept.isEmpty() && !producer.batches.isEmpty());
                body.putLong(id)
                        .putShort(producer.epoch)
                        .putLong(producer.lastWriteMs)
                        .put((byte) (kept.size()
                                | (mayBeAhead ? MAY_BE_AHEAD : 0)
                                | (marker != null ? HAS_MARKER : 0)
                                | (markerIsOlder ? HAS_MARKER_EPOCH : 0)));
            }
            for (Sent sent : kept) {
                AppendInfo written = sent.written();
                body.putInt(sent.baseSequence()).putInt(sent.leaderEpoch()).putLong(written.baseOffset());
                body.putLong(written.endOffset()).putLong(written.maxTimestamp());
            }
            if (marker != null) {
                body.putLong(marker.offset()).putInt(marker.coordinatorEpoch()).putLong(marker.timestamp());
                if (markerIsOlder) {
                    body.putShort(marker.producerEpoch());
                }
            }
        });
        boolean hasMarkers = producers.values().stream().anyMatch(producer -> producer.marker != null);
        return (hasMarkers ? WITH_MARKERS : FORMAT).wrap(body.flip());
    }

    public static ProducerStateTable decode(ByteBuffer encoded) throws IOException {

        ByteBuffer body = (FORMAT.isVersionOf(encoded) ? FORMAT : WITH_MARKERS)
                .unwrap(encoded, "a producer table")
                .orElseThrow(() -> new IOException("a producer table does not match its checksum"));
        ProducerStateTable table = new ProducerStateTable();
        while (body.hasRemaining()) {
            long id = body.getLong();
            Producer producer = new Producer(body.getShort());
            producer.lastWriteMs = body.getLong();
            byte count = body.get();
            producer.mayBeAhead = (count & MAY_BE_AHEAD) != 0;
            for (int left = count & COUNT_MASK; left > 0; left--) {
                producer.batches.add(new Sent(
                        body.getInt(), body.getInt(), new AppendInfo(body.getLong(), body.getLong(), body.getLong())));
            }
            if ((count & HAS_MARKER) != 0) {
                producer.marker = new LastMarker(
                        body.getLong(),
                        body.getInt(),
                        body.getLong(),
                        (count & HAS_MARKER_EPOCH) != 0 ? body.getShort() : producer.epoch);
            }
            table.producers.put(id, producer);
        }
        return table;
    }
}
