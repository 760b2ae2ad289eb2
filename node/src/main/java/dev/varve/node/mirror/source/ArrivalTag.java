package dev.varve.node.mirror.source;

import dev.varve.storage.copy.SourceRead;
import dev.varve.storage.segment.FileSlice;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.types.RawTaggedField;

/**
 * A tagged field of Fetch, by which a Varve source tells a mirror or a backup when the records arrived. Their timestamps
 * may be much older, and retention would then delete the copy early. Kafka ignores the tag.
 *
 * <pre>
 * in the request: empty.   in a partition's response:   0 first arrival in the segment (8 bytes)   8 last arrival (8)
 * </pre>
 */
public final class ArrivalTag {

    /** "VA", far above Kafka's tags. Another layout would take another tag. */
    private static final int TAG = 0x5641;

    private static final int BYTES = 2 * Long.BYTES;
    private static final int FIRST_VERSION_WITH_TAGS = 12;

    private ArrivalTag() {}

    static void askFor(FetchRequestData request, short version) {
        if (version >= FIRST_VERSION_WITH_TAGS) {
            request.unknownTaggedFields().add(new RawTaggedField(TAG, new byte[0]));
        }
    }

    public static boolean isAskedFor(FetchRequestData request) {
        return !request.unknownTaggedFields().isEmpty()
                && request.unknownTaggedFields().stream().anyMatch(field -> field.tag() == TAG);
    }

    public static void add(FetchResponseData.PartitionData answer, FileSlice slice) {
        answer.unknownTaggedFields()
                .add(new RawTaggedField(
                        TAG,
                        ByteBuffer.allocate(BYTES)
                                .putLong(slice.firstArrivalMs())
                                .putLong(slice.lastArrivalMs())
                                .array()));
    }

    static Optional<SourceRead.ArrivalRange> in(FetchResponseData.PartitionData answer) {
        return answer.unknownTaggedFields().stream()
                .filter(field -> field.tag() == TAG && field.size() == BYTES)
                .map(field -> ByteBuffer.wrap(field.data()))
                .map(range -> new SourceRead.ArrivalRange(range.getLong(), range.getLong()))
                .findFirst();
    }
}
