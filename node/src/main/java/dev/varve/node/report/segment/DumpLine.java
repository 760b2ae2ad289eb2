package dev.varve.node.report.segment;

import static dev.varve.node.util.HumanFormat.count;
import static dev.varve.node.util.HumanFormat.size;
import static dev.varve.node.util.HumanFormat.time;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.Codec;
import dev.varve.storage.batch.InvalidBatchException;
import dev.varve.storage.batch.Records;
import dev.varve.storage.segment.IndexFile;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.transaction.AbortedTransaction;
import dev.varve.storage.transaction.TransactionMarker;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One line of {@code varve dump}, the counterpart of Kafka's DumpLogSegments. */
public sealed interface DumpLine {
    String toText();

    /** {@code lastSequence} and the three before it are -1 unless the producer is idempotent. {@code marker} is COMMIT, ABORT or null, and {@code aborted} is null if the transaction indexes were not read. */
    record BatchHeader(
            String type,
            String file,
            int position,
            int bytes,
            long baseOffset,
            long lastOffset,
            int records,
            int leaderEpoch,
            long producerId,
            int producerEpoch,
            int baseSequence,
            int lastSequence,
            String codec,
            String timestampType,
            long maxTimestamp,
            boolean transactional,
            boolean control,
            @Nullable String marker,
            @Nullable Integer coordinatorEpoch,
            @Nullable Boolean aborted,
            @Nullable Long deleteHorizonMs,
            long crc,
            boolean crcValid)
            implements DumpLine {
        @Override
        public String toText() {
            return "  byte %d: offsets %d-%d, %s, %s, %s, epoch %d"
                            .formatted(
                                    position,
                                    baseOffset,
                                    lastOffset,
                                    count(records, "record"),
                                    size(bytes),
                                    codec,
                                    leaderEpoch)
                    + (producerId < 0 ? "" : ", producer %d/%d".formatted(producerId, producerEpoch))
                    + (baseSequence < 0 ? "" : " sequences %d-%d".formatted(baseSequence, lastSequence))
                    + (control ? ", control" : transactional ? ", transactional" : "")
                    + (marker == null ? "" : ", %s by coordinator epoch %d".formatted(marker, coordinatorEpoch))
                    + (Boolean.TRUE.equals(aborted) ? ", ABORTED" : "")
                    + (maxTimestamp < 0 ? "" : ", " + timestampType + " " + time(maxTimestamp))
                    + (deleteHorizonMs == null ? "" : ", tombstones until " + time(deleteHorizonMs))
                    + ", CRC %08x %s".formatted(crc, crcValid ? "ok" : "WRONG");
        }
    }

    record OffsetEntry(String type, String file, long offset, long position) implements DumpLine {
        @Override
        public String toText() {
            return "  offset %d: byte %d".formatted(offset, position);
        }
    }

    record TimeEntry(String type, String file, long timestamp, long offset) implements DumpLine {
        @Override
        public String toText() {
            return "  %d (%s): offset %d".formatted(timestamp, time(timestamp), offset);
        }
    }

    record AbortEntry(
            String type, String file, long producerId, long firstOffset, long lastOffset, long lastStableOffset)
            implements DumpLine {
        @Override
        public String toText() {
            return "  producer %d aborted offsets %d-%d, and the last stable offset was then %d"
                    .formatted(producerId, firstOffset, lastOffset, lastStableOffset);
        }
    }

    /** A key or a value is null, text, or {@link Binary} if it is not UTF-8. */
    record Content(
            long offset,
            long timestamp,
            @Nullable Object key,
            @Nullable Object value,
            List<Header> headers,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) int headersLeftOut)
            implements DumpLine {
        private static final int MAX_HEADERS = 100_000;

        @Override
        public String toText() {
            return "%d  %s  key %s  value %s"
                            .formatted(offset, timestamp < 0 ? "-" : time(timestamp), shown(key), shown(value))
                    + headers.stream()
                            .map(header -> "  " + shown(header.key()) + "=" + shown(header.value()))
                            .collect(joining())
                    + (headersLeftOut > 0 ? "  and " + count(headersLeftOut, "more header") : "");
        }

        private static String shown(@Nullable Object field) {
            if (field instanceof Binary binary) {
                return "0x" + HexFormat.of().formatHex(Base64.getDecoder().decode(binary.base64()));
            }
            if (!(field instanceof String text)) {
                return "null";
            }
            // Control characters could forge a line or drive a terminal.
            return '"'
                    + Pattern.compile("[\\p{Cc}\\p{Zl}\\p{Zp}]")
                            .matcher(text.replace("\\", "\\\\").replace("\"", "\\\""))
                            .replaceAll(control ->
                                    "\\\\u%04x".formatted((int) control.group().charAt(0)))
                    + '"';
        }
    }

    record Header(@Nullable Object key, @Nullable Object value) {}

    record Binary(String base64) {}

    /** A valid control batch must be whole. */
    static DumpLine of(String file, int position, Batch batch, boolean valid, @Nullable Boolean aborted) {
        Optional<TransactionMarker> marker = valid ? TransactionMarker.in(batch) : Optional.empty();
        int lastSequence =
                batch.baseSequence() < 0 ? -1 : (batch.baseSequence() + batch.lastOffsetDelta()) & Integer.MAX_VALUE;
        return new BatchHeader(
                "batch",
                file,
                position,
                batch.sizeInBytes(),
                batch.baseOffset(),
                batch.lastOffset(),
                batch.recordCount(),
                batch.leaderEpoch(),
                batch.producerId(),
                batch.producerEpoch(),
                batch.baseSequence(),
                lastSequence,
                Codec.nameOf(batch.codec()),
                batch.usesLogAppendTime() ? "LogAppendTime" : "CreateTime",
                batch.maxTimestamp(),
                batch.isTransactional(),
                batch.isControl(),
                marker.map(found -> found.commit() ? "COMMIT" : "ABORT").orElse(null),
                marker.map(TransactionMarker::coordinatorEpoch).orElse(null),
                aborted,
                batch.hasDeleteHorizon() ? batch.deleteHorizonMs() : null,
                Integer.toUnsignedLong(batch.storedChecksum()),
                valid);
    }

    static DumpLine of(String file, SegmentFile kind, IndexFile.Entry entry) {
        return kind == SegmentFile.TIME_INDEX
                ? new TimeEntry("time_index", file, entry.key(), entry.offset())
                : new OffsetEntry("offset_index", file, entry.offset(), entry.key());
    }

    static DumpLine of(String file, AbortedTransaction entry) {
        return new AbortEntry(
                "transaction_index",
                file,
                entry.producerId(),
                entry.firstOffset(),
                entry.lastOffset(),
                entry.stableOffset());
    }

    static DumpLine of(Records record) throws InvalidBatchException {
        return new Content(
                record.offset(),
                record.timestamp(),
                decode(record.key()),
                decode(record.value()),
                record.headers(Content.MAX_HEADERS).stream()
                        .map(header -> new Header(decode(header.name()), decode(header.value())))
                        .toList(),
                Math.max(0, record.headerCount() - Content.MAX_HEADERS));
    }

    /** Null, text, or {@link Binary} if the bytes are not UTF-8. */
    static @Nullable Object decode(@Nullable ByteBuffer bytes) {
        try {
            return bytes == null
                    ? null
                    : UTF_8.newDecoder().decode(bytes.duplicate()).toString();
        } catch (CharacterCodingException e) {
            return new Binary(UTF_8.decode(Base64.getEncoder().encode(bytes)).toString());
        }
    }
}
