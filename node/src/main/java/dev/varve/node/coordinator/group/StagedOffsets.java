package dev.varve.node.coordinator.group;

import dev.varve.replication.replica.transaction.ProducerFence;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.TransactionMarker;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjLongConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * The offsets that open transactions have written to one partition of the offsets topic; Kafka's
 * pendingTransactionalOffsets. The running shard and a replay of its log change it in the same way.
 *
 * <p>Of two offsets for a partition, the one that was written later counts, whenever their transactions commit. That is
 * also the one that compaction keeps.
 */
final class StagedOffsets {
    /** A fence matters only for as long as a deposed coordinator's requests can be on their way. */
    private static final int MAX_FENCES = 1000;

    record Staged(long producerId, CommittedOffset offset) {}

    private record Key(Group group, TopicPartition partition) {}

    private record Transaction(OpenTransaction start, Set<Key> keys) {}

    private final Map<Long, Transaction> open = new HashMap<>();

    /** From the latest markers, oldest first. */
    private final Map<Long, ProducerFence> fences = new LinkedHashMap<>();

    ProducerFence fenceOf(long producerId) {
        return fences.getOrDefault(producerId, ProducerFence.UNKNOWN)
                .with(Optional.ofNullable(open.get(producerId)).map(Transaction::start));
    }

    /**
     * Returns by how many bytes the group has grown.
     *
     * @param batch the producer, and the offset of the batch that holds this record
     */
    long stage(OpenTransaction batch, Group group, TopicPartition partition, CommittedOffset offset) {
        open.computeIfAbsent(batch.producerId(), id -> new Transaction(batch, new LinkedHashSet<>()))
                .keys()
                .add(new Key(group, partition));
        List<Staged> waiting = group.staged.computeIfAbsent(partition, none -> new ArrayList<>(1));
        long before = bytesOf(waiting);
        waiting.removeIf(earlier -> earlier.producerId() == batch.producerId());
        waiting.add(new Staged(batch.producerId(), offset));
        return bytesOf(waiting) - before;
    }

    /** Commits or drops a producer's offsets, and tells {@code onGrowth} by how many bytes that changes each group. */
    void end(TransactionMarker marker, ObjLongConsumer<Group> onGrowth) {
        ProducerFence before = fences.remove(marker.producerId());
        short epoch = (short) Math.max(marker.producerEpoch(), before == null ? -1 : before.epoch());
        fences.put(marker.producerId(), new ProducerFence(epoch, marker.coordinatorEpoch(), (short) -1, -1));
        if (fences.size() > MAX_FENCES) {
            fences.remove(fences.keySet().iterator().next());
        }
        Transaction ended = open.remove(marker.producerId());
        for (Key key : ended == null ? Set.<Key>of() : ended.keys()) {
            onGrowth.accept(key.group(), end(marker, key.group(), key.partition()));
        }
    }

    private static long end(TransactionMarker marker, Group group, TopicPartition partition) {
        List<Staged> waiting = group.staged.getOrDefault(partition, List.of());
        int index = waiting.stream().map(Staged::producerId).toList().indexOf(marker.producerId());
        if (index < 0) {
            return 0; // A later offset has superseded it.
        }
        CommittedOffset offset = waiting.get(index).offset();
        long growth = marker.commit() ? Group.bytesOf(offset) - Group.bytesOf(group.offsets.put(partition, offset)) : 0;
        List<Staged> over = waiting.subList(marker.commit() ? 0 : index, index + 1);
        growth -= bytesOf(over);
        over.clear();
        group.staged.remove(partition, List.of());
        return growth;
    }

    /** Call it when an offset is written outside a transaction. Returns how many bytes that frees. */
    static long supersede(Group group, TopicPartition partition) {
        return group.staged.isEmpty()
                ? 0
                : bytesOf(Objects.requireNonNullElse(group.staged.remove(partition), List.of()));
    }

    /** The transactions that are open, for a skipped hole to abort. */
    List<OpenTransaction> openTransactions() {
        return open.values().stream().map(Transaction::start).toList();
    }

    static long bytesOf(List<Staged> offsets) {
        return offsets.stream()
                .mapToLong(staged -> Group.bytesOf(staged.offset()))
                .sum();
    }
}
