package dev.varve.node.kafka.net;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * {@link RequestDecoder} counts array entries by when Kafka's generated decoders call {@code remaining()}, which Kafka
 * does not promise. If an upgrade of kafka-clients changes that, these tests fail, and the limit on entries does not
 * silently lapse.
 */
class RequestDecoderTest {
    private static final int ARRAY_LENGTH = 3;

    private int entries;

    static Stream<ApiKeys> apis() {
        return Stream.of(ApiKeys.values())
                .filter(key -> key.hasValidVersion() && key.inScope(ApiMessageType.ListenerType.BROKER));
    }

    @ParameterizedTest
    @MethodSource("apis")
    void everyVersionCountsExactlyTheEntriesOfItsArrays(ApiKeys key) {
        for (short version : key.allVersions()) {
            entries = 0;
            Struct body = (Struct) filled(key.messageType.requestSchemas()[version]);
            RequestHeader header = new RequestHeader(key, version, "client", 1);
            ByteBuffer frame = ByteBuffer.allocate(header.size() + body.sizeOf());
            frame.put(MessageUtil.toByteBufferAccessor(header.data(), header.headerVersion())
                    .buffer());
            body.writeTo(frame);

            assertThat(RequestDecoder.decode(frame.flip(), key, version).entries())
                    .as("version %d", version)
                    .isEqualTo(entries);
        }
    }

    /** No number is 0 and nothing is empty, so whatever is mistaken for an array's length changes the count. */
    private Object filled(Type type) {
        if (type instanceof Schema schema) {
            Struct struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, filled(field.def.type));
            }
            return struct;
        }
        if (type instanceof TaggedFields tagged) {
            Map<Integer, Object> values = new TreeMap<>();
            tagged.fields().forEach((tag, field) -> values.put(tag, filled(field.type)));
            // The decoders check the number of tagged fields as they do an array's, whose length is sent plus one.
            entries += Math.max(0, values.size() - 1);
            return values;
        }
        if (type.isArray()) {
            entries += ARRAY_LENGTH;
            return Stream.generate(() -> filled(type.arrayElementType().orElseThrow()))
                    .limit(ARRAY_LENGTH)
                    .toArray();
        }
        return switch (type.toString().replaceAll("COMPACT_|NULLABLE_", "")) {
            case "BOOLEAN" -> true;
            case "INT8" -> (byte) 7;
            case "INT16" -> (short) 7;
            case "UINT16", "INT32" -> 7;
            case "INT64" -> 7L;
            case "FLOAT64" -> 7.0;
            case "UUID" -> new Uuid(7, 7);
            case "STRING" -> "seven";
            case "BYTES" -> ByteBuffer.allocate(7);
            case "RECORDS" -> MemoryRecords.readableRecords(ByteBuffer.allocate(7));
            default -> throw new AssertionError("no value for " + type);
        };
    }
}
