package dev.varve.storage.producer;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.BatchError;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.disk.FileFormat;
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

    private static final int PRODUCER_BYTES = 19;
    private static final int BATCH_BYTES = 32;

    /** A flag in the count of batches. */
    private static final int MAY_BE_AHEAD = 0x40;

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

        Producer(short epoch) {
            this.epoch = epoch;
        }

        Sent last() {
            return batches.get(batches.size() - 1);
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
        int next = known.last().nextSequence();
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

    /** Notes a batch that is now in the log. */
    public void add(Batch batch, long nowMs) {
        if (batch.isPlaceholderForLostRecords()) {
            onUnreadBelow(batch.endOffset());
        }
        if (batch.producerId() < 0 || batch.baseSequence() < 0) {
            return;
        }
        Producer producer = producers.remove(batch.producerId());
        if (producer == null || producer.epoch != batch.producerEpoch()) {
            producer = new Producer(batch.producerEpoch());
        }
        producer.remember(new Sent(batch.baseSequence(), batch.leaderEpoch(), AppendInfo.of(batch)));
        producer.lastWriteMs = nowMs;
        producer.mayBeAhead = false;
        producers.put(batch.producerId(), producer);
        forgetLongestSilent(producers.size() - MAX_PRODUCERS);
    }

    public void forgetLongestSilent(int count) {
        for (int left = Math.min(count, producers.size()); left > 0; left--) {
            producers.remove(producers.keySet().iterator().next());
        }
    }

    public void forgetSilentSince(long cutoffMs) {
        Iterator<Producer> oldestFirst = producers.values().iterator();
        while (oldestFirst.hasNext() && oldestFirst.next().lastWriteMs < cutoffMs) {
            oldestFirst.remove();
        }
    }

    /**
     * Some batches below an offset are unreadable, so a producer with no later batch may be ahead of its known sequence
     * number.
     */
    public void onUnreadBelow(long offset) {
        producers
                .values()
                .forEach(producer ->
                        producer.mayBeAhead |= producer.last().written().endOffset() <= offset);
    }

    public List<KnownProducer> describe() {
        return producers.entrySet().stream()
                .map(entry -> {
                    Sent last = entry.getValue().last();
                    return new KnownProducer(
                            entry.getKey(),
                            entry.getValue().epoch,
                            (last.nextSequence() - 1) & Integer.MAX_VALUE,
                            last.written().maxTimestamp());
                })
                .toList();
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
                .mapToInt(producer -> PRODUCER_BYTES + producer.batches.size() * BATCH_BYTES)
                .sum());
        producers.forEach((id, producer) -> {
            List<Sent> kept = producer.batches.stream()
                    .filter(sent -> sent.written().baseOffset() < offset)
                    .toList();
            if (!kept.isEmpty()) {
                body.putLong(id)
                        .putShort(producer.epoch)
                        .putLong(producer.lastWriteMs)
                        .put((byte) (kept.size() | (producer.mayBeAhead ? MAY_BE_AHEAD : 0)));
            }
            for (Sent sent : kept) {
                AppendInfo written = sent.written();
                body.putInt(sent.baseSequence()).putInt(sent.leaderEpoch()).putLong(written.baseOffset());
                body.putLong(written.endOffset()).putLong(written.maxTimestamp());
            }
        });
        return FORMAT.wrap(body.flip());
    }

    public static ProducerStateTable decode(ByteBuffer encoded) throws IOException {

        ByteBuffer body = FORMAT.unwrap(encoded, "a producer table")
                .orElseThrow(() -> new IOException("a producer table does not match its checksum"));
        ProducerStateTable table = new ProducerStateTable();
        while (body.hasRemaining()) {
            long id = body.getLong();
            Producer producer = new Producer(body.getShort());
            producer.lastWriteMs = body.getLong();
            byte count = body.get();
            producer.mayBeAhead = (count & MAY_BE_AHEAD) != 0;
            for (int left = count & ~MAY_BE_AHEAD; left > 0; left--) {
                producer.batches.add(new Sent(
                        body.getInt(), body.getInt(), new AppendInfo(body.getLong(), body.getLong(), body.getLong())));
            }
            table.producers.put(id, producer);
        }
        return table;
    }
}
