package dev.varve.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import dev.varve.cli.client.CommandException;
import dev.varve.node.util.Text;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/**
 * Turns one line of {@code varve consume --json} or {@code varve dump --records --json} back into a record. It is
 * strict, because a guess could write a tombstone, which deletes its key.
 *
 * @param number the line's, for errors
 */
record JsonLineParser(String topic, long number) {
    /** Room for a value of 16 MiB in which every byte needs an escape of six. */
    static final int MAX_LINE_BYTES = 100 << 20;

    /** Enough for 500,000 headers, and keeps a long line's tree within the heap. */
    private static final int MAX_TOKENS = 3_000_100;

    private static final long NO_TIMESTAMP = -1;
    private static final List<String> FIELDS =
            List.of("key", "value", "headers", "timestamp", "partition", "offset", "topic");
    private static final ObjectMapper MAPPER = new ObjectMapper(JsonFactory.builder()
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxStringLength(MAX_LINE_BYTES)
                            .maxTokenCount(MAX_TOKENS)
                            .build())
                    .build())
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    /** Empty for a blank line. Throws {@link CommandException}. */
    Optional<ProducerRecord<byte[], byte[]>> parse(byte[] line) {
        String text = utf8(line).orElseThrow(() -> refusal("is not UTF-8; convert the input, for example with iconv"));
        // Files that were joined with cat can have a byte order mark on any line.
        JsonNode record = treeOf(text.startsWith("\uFEFF") ? text.substring(1) : text);
        if (record.isMissingNode()) {
            return Optional.empty();
        }
        if (!record.isObject()) {
            throw refusal("is not a JSON object, such as {\"key\":\"k\",\"value\":\"v\"}");
        }
        if (record.has("headersLeftOut")) {
            throw refusal("lacks headers that 'varve dump' left out; 'varve consume --json' prints them all");
        }
        if (record.has("type") && record.has("file")) {
            throw refusal("describes a batch or an index entry; run 'varve dump' with --records");
        }
        requireOnly(record, FIELDS, "");
        if (!record.has("value")) {
            throw refusal("has no field 'value'; for a tombstone, write \"value\":null");
        }
        Long partition = wholeNumber(record, "partition", 0, Integer.MAX_VALUE, "a number from 0");
        Long timestamp = wholeNumber(record, "timestamp", NO_TIMESTAMP, Long.MAX_VALUE, "milliseconds since 1970");
        ProducerRecord<byte[], byte[]> parsed = new ProducerRecord<>(
                topic,
                partition == null ? null : Integer.valueOf(partition.intValue()),
                timestamp == null || timestamp == NO_TIMESTAMP ? null : timestamp,
                bytesOf(record.path("key"), "a key"),
                bytesOf(record.path("value"), "a value"));
        addHeaders(record.path("headers"), parsed.headers());
        return Optional.of(parsed);
    }

    private JsonNode treeOf(String text) {
        try {
            return MAPPER.readTree(text);
        } catch (JsonEOFException e) {
            throw refusal("ends in the middle of its JSON; each record must be on one line");
        } catch (MismatchedInputException e) {
            throw refusal("has more than one JSON value; each record must be on a line of its own");
        } catch (JsonProcessingException e) {
            // After its first clause, Jackson's message advises a programmer.
            String cause = e.getOriginalMessage().replaceFirst("(?s): .*", "");
            throw refusal("is not valid JSON%s: %s"
                    .formatted(
                            e.getLocation() == null
                                    ? ""
                                    : " near column " + e.getLocation().getColumnNr(),
                            cause));
        }
    }

    private void requireOnly(JsonNode object, List<String> fields, String where) {
        object.fieldNames().forEachRemaining(name -> {
            if (!fields.contains(name)) {
                throw refusal("has the unknown field %s%s; the fields are %s"
                        .formatted(Text.quote(name), where, String.join(", ", fields)));
            }
        });
    }

    private @Nullable Long wholeNumber(JsonNode record, String name, long min, long max, String expected) {
        JsonNode field = record.path(name);
        if (isAbsent(field)) {
            return null;
        }
        if (!field.isIntegralNumber() || !field.canConvertToLong() || field.asLong() < min || field.asLong() > max) {
            throw refusal("has the %s %s, which must be %s".formatted(name, Text.quote(field.toString()), expected));
        }
        return field.asLong();
    }

    private void addHeaders(JsonNode list, Headers headers) {
        if (!isAbsent(list) && !list.isArray()) {
            throw refusal("has headers that are not a list, such as [{\"key\":\"k\",\"value\":\"v\"}]");
        }

        for (JsonNode header : list) {
            requireOnly(header, List.of("key", "value"), " in a header");
            byte[] name = bytesOf(header.path("key"), "a header's key");
            if (name == null || !header.has("value")) {
                throw refusal("has a header without a key or without a value");
            }
            headers.add(
                    utf8(name).orElseThrow(() -> refusal("has a header's key that is not UTF-8, as Kafka requires")),
                    bytesOf(header.path("value"), "a header's value"));
        }
    }

    private byte @Nullable [] bytesOf(JsonNode field, String what) {
        if (isAbsent(field)) {
            return null;
        }
        if (field.isTextual()) {
            if (!UTF_8.newEncoder().canEncode(field.asText())) {
                throw refusal("has %s with half of a surrogate pair, which UTF-8 cannot hold".formatted(what));
            }
            return field.asText().getBytes(UTF_8);
        }
        if (field.size() != 1 || !field.path("base64").isTextual()) {
            throw refusal("has %s that is not a string, null or {\"base64\":\"...\"}".formatted(what));
        }
        try {
            return Base64.getDecoder().decode(field.path("base64").asText());
        } catch (IllegalArgumentException e) {
            throw refusal("has %s that is not valid base64".formatted(what));
        }
    }

    private static boolean isAbsent(JsonNode field) {
        return field.isMissingNode() || field.isNull();
    }

    private static Optional<String> utf8(byte[] bytes) {
        try {
            return Optional.of(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
        } catch (CharacterCodingException e) {
            return Optional.empty();
        }
    }

    private CommandException refusal(String problem) {
        return new CommandException("line %d %s".formatted(number, problem));
    }
}
