package dev.varve.storage.inspect;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.segment.SegmentReader;
import java.io.IOException;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;

/** A snapshot of a log's segments, from a running log or from a directory. One thread at a time may read it. */
public interface Segments {
    NavigableSet<Long> baseOffsets();

    SegmentMetadata metadata(long base) throws IOException;

    SegmentReader reader(SegmentMetadata metadata) throws IOException;

    /** Wraps the readers of a running log. */
    static Segments of(List<SegmentReader> readers) {
        NavigableMap<Long, SegmentReader> byBase = new TreeMap<>();
        readers.forEach(reader -> byBase.put(reader.metadata().baseOffset(), reader));
        return new Segments() {
            @Override
            public NavigableSet<Long> baseOffsets() {
                return byBase.navigableKeySet();
            }

            @Override
            public SegmentMetadata metadata(long base) {
                return requireNonNull(byBase.get(base)).metadata();
            }

            @Override
            public SegmentReader reader(SegmentMetadata metadata) {
                return requireNonNull(byBase.get(metadata.baseOffset()));
            }
        };
    }
}
