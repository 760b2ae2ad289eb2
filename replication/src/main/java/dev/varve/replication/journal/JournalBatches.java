package dev.varve.replication.journal;

import dev.varve.proto.journal.JournalRecord;
import dev.varve.replication.raft.Payload;
import dev.varve.storage.batch.Batch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Journal records as the values of a Kafka record batch. One batch is one atomic write. */
final class JournalBatches {
    static final int VERSION = 1;

    private JournalBatches() {}

    static JournalRecord.Builder recordOf(String persistenceId) {
        return JournalRecord.newBuilder().setVersion(VERSION).setPersistenceId(persistenceId);
    }

    static Payload encode(List<JournalRecord> records) {
        long nowMs = System.currentTimeMillis();
        SimpleRecord[] values = records.stream()
                .map(record -> new SimpleRecord(nowMs, record.toByteArray()))
                .toArray(SimpleRecord[]::new);
        return Payload.of(MemoryRecords.withRecords(Compression.NONE, values).buffer());
    }

    static List<JournalRecord> decode(Batch batch) throws IOException {
        List<JournalRecord> records = new ArrayList<>();
        for (var stored : MemoryRecords.readableRecords(batch.bytes()).records()) {
            JournalRecord record = JournalRecord.parseFrom(stored.value());
            if (record.getVersion() != VERSION || record.getKindCase() == JournalRecord.KindCase.KIND_NOT_SET) {
                throw new IOException(
                        "the journal record at offset " + stored.offset() + " was written by a later release of Varve");
            }
            records.add(record);
        }
        return records;
    }
}
