package dev.varve.storage.retention;

import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.transaction.TransactionSummary;
import java.util.List;
import java.util.stream.IntStream;

/** Segments of ten offsets each, from offset 0 on. */
final class TestSegments {
    private TestSegments() {}

    static List<SegmentMetadata> of(int bytes, long... arrivalsMs) {
        return IntStream.range(0, arrivalsMs.length)
                .mapToObj(at -> new SegmentMetadata(
                        10L * at,
                        10L * at + 10,
                        10L * at + 10,
                        bytes,
                        0,
                        0,
                        10L * at,
                        arrivalsMs[at],
                        arrivalsMs[at],
                        SaturatingTime.NEVER,
                        10L * at,
                        RollReason.SIZE,
                        SegmentMetadata.Indexes.EMPTY,
                        TransactionSummary.NONE))
                .toList();
    }
}
