package dev.varve.it.protocol;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Reduces a response to what two clusters must agree on. */
final class ResponseSummary {
    /**
     * Fields that differ between any two clusters: error messages, addresses, generated ids, and what depends on the
     * disk or clock.
     */
    private static final Set<String> OWN = Set.of(
            "errorMessage",
            "batchIndexErrorMessage",
            "throttleTimeMs",
            "port",
            "clusterId",
            "topicId",
            "logDir",
            "totalBytes",
            "usableBytes",
            "documentation",
            "next",
            "prev",
            "_unknownTaggedFields");

    private static final Pattern MINTED_MEMBER_ID = Pattern.compile("[0-9a-f]{8}-[0-9a-f-]{27}$");

    private ResponseSummary() {}

    /** Lists are sorted, as the protocol gives them no order. */
    static String summarise(@Nullable Object value, Set<String> ignored) {
        return summarise(value, ignored, UnaryOperator.identity());
    }

    /** {@code rename} replaces what differs between two clusters in the text of one field, before lists are sorted. */
    static String summarise(@Nullable Object value, Set<String> ignored, UnaryOperator<String> rename) {
        if (value instanceof Message message) {
            return Arrays.stream(message.getClass().getDeclaredFields())
                    .filter(field -> !Modifier.isStatic(field.getModifiers())
                            && !OWN.contains(field.getName())
                            && !ignored.contains(field.getName()))
                    .map(field ->
                            rename.apply(field.getName() + "=" + summarise(read(field, message), ignored, rename)))
                    .collect(joining(" ", "{", "}"));
        }
        if (value instanceof MemoryRecords records) {
            List<String> all = new ArrayList<>();
            records.batches()
                    .forEach(batch -> all.add(batch.baseOffset() + ":" + batch.compressionType() + ":"
                            + batch.partitionLeaderEpoch() + ":" + contentOf(batch)));
            return all.toString();
        }
        if (value instanceof Collection<?> elements) {
            return elements.stream()
                    .map(element -> summarise(element, ignored, rename))
                    .sorted()
                    .toList()
                    .toString();
        }
        return value instanceof byte[] bytes
                ? HexFormat.of().formatHex(bytes)
                : MINTED_MEMBER_ID.matcher(String.valueOf(value)).replaceAll("*");
    }

    /** A transactional batch's checksum covers its producer id, and a marker's its time. */
    private static String contentOf(RecordBatch batch) {
        if (!batch.isTransactional()) {
            return Long.toString(batch.checksum());
        }
        var record = batch.iterator().next();
        return "producerId=%d/%d/%d/%s/%s/%s"
                .formatted(
                        batch.producerId(),
                        batch.producerEpoch(),
                        batch.baseSequence(),
                        batch.isControlBatch(),
                        HexFormat.of().formatHex(Utils.toArray(record.key())),
                        HexFormat.of().formatHex(Utils.toArray(record.value())));
    }

    private static @Nullable Object read(java.lang.reflect.Field field, Object owner) {
        try {
            field.setAccessible(true);
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }
}
