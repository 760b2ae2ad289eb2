package dev.varve.node.kafka.net;

import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.jspecify.annotations.Nullable;

/** Decodes a request with Kafka's classes, and limits how much heap it can make them allocate. */
public final class RequestDecoder {
    /** Room for the largest group. Only records make a request larger. */
    static final int MAX_BYTES_WITHOUT_RECORDS = 20 << 20;
    /** For the APIs that may name every partition of a full cluster, each in a topic of its own. */
    public static final int MAX_ENTRIES = 120_000;
    /** For the APIs in which each entry gets a long response, or becomes a command to the controller. */
    static final int MAX_COSTLY_ENTRIES = 20_000;

    private static final Set<ApiKeys> COSTLY = EnumSet.of(
            ApiKeys.DESCRIBE_CONFIGS,
            ApiKeys.ALTER_CONFIGS,
            ApiKeys.INCREMENTAL_ALTER_CONFIGS,
            ApiKeys.CREATE_ACLS,
            ApiKeys.DELETE_ACLS,
            ApiKeys.ALTER_USER_SCRAM_CREDENTIALS,
            ApiKeys.ALTER_CLIENT_QUOTAS,
            ApiKeys.JOIN_GROUP,
            ApiKeys.API_VERSIONS,
            ApiKeys.SASL_HANDSHAKE,
            ApiKeys.SASL_AUTHENTICATE);

    /** {@code entries} is the sum of the lengths of its arrays. */
    public record Decoded(@Nullable String clientId, ApiMessage request, int entries) {}

    private RequestDecoder() {}

    /** Throws {@link InvalidRequestException}. Records stay in the frame. */
    public static Decoded decode(ByteBuffer frame, ApiKeys key, short version) {
        if (key != ApiKeys.PRODUCE && frame.remaining() > MAX_BYTES_WITHOUT_RECORDS) {
            throw new InvalidRequestException("a %s request has %d bytes, and the limit is %d"
                    .formatted(key.name, frame.remaining(), MAX_BYTES_WITHOUT_RECORDS));
        }
        Input input = new Input(frame, COSTLY.contains(key) ? MAX_COSTLY_ENTRIES : MAX_ENTRIES);
        ApiMessage request = key.messageType.newRequest();
        try {
            String clientId = new RequestHeaderData(input, key.requestHeaderVersion(version)).clientId();
            request.read(input, version);
            return new Decoded(clientId, request, input.entries);
        } catch (RuntimeException e) {
            throw new InvalidRequestException(
                    input.entries > input.maxEntries
                            ? "a %s request has more than %d entries in its arrays"
                                    .formatted(key.name, input.maxEntries)
                            : "a " + key.name + " request is malformed");
        }
    }

    /**
     * Counts entries before they are allocated. Kafka's decoders call {@code remaining()} just after they read an array's
     * length or a number of tagged fields, and at no other time. RequestDecoderTest pins that for every API.
     */
    private static final class Input extends ByteBufferAccessor {
        private final int maxEntries;
        private int lastNumber;
        private int entries;
        private int arrayBytes;

        Input(ByteBuffer frame, int maxEntries) {
            super(frame);
            this.maxEntries = maxEntries;
        }

        @Override
        public int readInt() {
            lastNumber = super.readInt();
            return lastNumber;
        }

        @Override
        public int readUnsignedVarint() {
            int number = super.readUnsignedVarint();
            lastNumber = number - 1;
            return number;
        }

        @Override
        public int remaining() {
            count(lastNumber);
            lastNumber = 0;
            return super.remaining();
        }

        @Override
        public List<RawTaggedField> readUnknownTaggedField(List<RawTaggedField> unknowns, int tag, int size) {
            count(1);
            return super.readUnknownTaggedField(unknowns, tag, size);
        }

        /** Bounds the bytes that are copied to the heap, also in a Produce request, whose frame may be larger. */
        @Override
        public byte[] readArray(int length) {
            arrayBytes += Objects.checkIndex(length, MAX_BYTES_WITHOUT_RECORDS - arrayBytes + 1);
            return super.readArray(length);
        }

        @Override
        public MemoryRecords readRecords(int length) {
            lastNumber = 0;
            return super.readRecords(length);
        }

        private void count(int more) {
            entries += Math.min(Math.max(0, more), maxEntries + 1);
            if (entries > maxEntries) {
                throw new IllegalArgumentException("too many entries");
            }
        }
    }
}
