package dev.varve.replication.journal;

import dev.varve.proto.journal.JournalEvent;
import dev.varve.proto.journal.JournalRecord;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The events that are committed and not deleted. It stays bounded because each snapshot deletes the events before it.
 */
final class JournalContents {
    private record Stored(JournalEvent event, long batchOffset) {}

    private static final class Stream {
        final NavigableMap<Long, Stored> events = new TreeMap<>();
        long highestSequenceNr;
        long lastDeletionOffset;
    }

    private final Map<String, Stream> streams = new HashMap<>();

    void clear() {
        streams.clear();
    }

    void apply(JournalRecord record, long batchOffset) {
        Stream stream = streams.computeIfAbsent(record.getPersistenceId(), id -> new Stream());
        if (record.hasEvent()) {
            stream.highestSequenceNr = record.getEvent().getSequenceNr();
            stream.events.put(stream.highestSequenceNr, new Stored(record.getEvent(), batchOffset));
        } else {
            stream.highestSequenceNr = record.getDeletion().getHighestSequenceNr();
            stream.events.headMap(record.getDeletion().getToSequenceNr(), true).clear();
            stream.lastDeletionOffset = batchOffset;
        }
    }

    long highestSequenceNr(String persistenceId) {
        Stream stream = streams.get(persistenceId);
        return stream == null ? 0 : stream.highestSequenceNr;
    }

    List<JournalEvent> events(String persistenceId, long from, long to, long max) {
        Stream stream = streams.get(persistenceId);
        if (stream == null || from > to) {
            return List.of();
        }
        return stream.events.subMap(from, true, to, true).values().stream()
                .limit(max)
                .map(Stored::event)
                .toList();
    }

    /** Reading from this offset on gives the same contents. A stream with no events still needs its last deletion. */
    long firstNeededOffset() {
        return streams.values().stream()
                .mapToLong(stream -> stream.events.isEmpty()
                        ? stream.lastDeletionOffset
                        : stream.events.firstEntry().getValue().batchOffset())
                .min()
                .orElse(0);
    }
}
