package dev.varve.storage.testing;

import static java.util.Comparator.comparingLong;

import dev.varve.storage.transaction.AbortedTransaction;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** What a {@code read_committed} consumer makes of one fetch, by the steps that Kafka's clients take. */
public record ReadCommitted(
        NavigableMap<Long, SimpleRecord> shown, NavigableMap<Long, SimpleRecord> dropped, int markers) {
    public static ReadCommitted of(ByteBuffer batches, List<AbortedTransaction> aborted) {
        PriorityQueue<AbortedTransaction> ahead = new PriorityQueue<>(comparingLong(AbortedTransaction::firstOffset));
        ahead.addAll(aborted);
        Set<Long> abortedProducers = new HashSet<>();
        NavigableMap<Long, SimpleRecord> shown = new TreeMap<>();
        NavigableMap<Long, SimpleRecord> dropped = new TreeMap<>();
        int markers = 0;
        for (RecordBatch batch :
                MemoryRecords.readableRecords(batches.duplicate()).batches()) {
            batch.ensureValid();
            while (!ahead.isEmpty() && ahead.peek().firstOffset() <= batch.lastOffset()) {
                abortedProducers.add(ahead.remove().producerId());
            }
            for (Record record : batch) {
                if (!batch.isControlBatch()) {
                    (batch.isTransactional() && abortedProducers.contains(batch.producerId()) ? dropped : shown)
                            .put(record.offset(), new SimpleRecord(record));
                    continue;
                }
                markers++;
                if (ControlRecordType.parse(record.key()) == ControlRecordType.ABORT) {
                    abortedProducers.remove(batch.producerId());
                }
            }
        }
        return new ReadCommitted(shown, dropped, markers);
    }
}
