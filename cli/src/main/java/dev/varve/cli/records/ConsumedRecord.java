package dev.varve.cli.records;

import dev.varve.node.report.segment.DumpLine;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** One line of {@code varve consume --json}. Keys and values are shown as {@code varve dump} shows them. */
record ConsumedRecord(
        String topic,
        int partition,
        long offset,
        long timestamp,
        @Nullable Object key,
        @Nullable Object value,
        List<DumpLine.Header> headers) {
    static ConsumedRecord of(ConsumerRecord<byte[], byte[]> record) {
        return new ConsumedRecord(
                record.topic(),
                record.partition(),
                record.offset(),
                record.timestamp(),
                decode(record.key()),
                decode(record.value()),
                Stream.of(record.headers().toArray())
                        .map(header -> new DumpLine.Header(header.key(), decode(header.value())))
                        .toList());
    }

    /** Kafka's client gives a header's key only as text, with U+FFFD for bytes that are not UTF-8. */
    boolean mayHaveAlteredHeaderKey() {
        return headers.stream().anyMatch(header -> header.key() instanceof String name && name.contains("\uFFFD"));
    }

    private static @Nullable Object decode(byte @Nullable [] bytes) {
        return bytes == null ? null : DumpLine.decode(ByteBuffer.wrap(bytes));
    }
}
