package dev.varve.storage.log;

import dev.varve.storage.directory.Checkpoint;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.segment.Segment;
import dev.varve.storage.segment.SegmentReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Truncates a log's files, in an order that leaves a valid log after a crash at any point: the checkpoint is reset
 * first, then later segments are deleted newest first, and the remaining segment is shortened last.
 */
final class Truncation {
    private Truncation() {}

    /** Returns the offset at which the log then ends, even if the last of it is a hole. */
    static long cut(Log log, long offset) throws IOException {
        List<Segment> touched = new ArrayList<>(log.from(offset));
        Segment kept = touched.remove(0);
        int position = positionIn(log, kept, offset);
        SegmentReader reader = log.readerOf(kept);
        long end = reader.holeAt(offset).isPresent() || offset >= kept.endOffset()
                ? offset
                : Math.min(offset, reader.baseOfBatchAt(offset));

        LogDirectory directory = log.directory();
        if (offset < log.checkpointed().endOffset()) {
            directory.disk().replace(directory.checkpointFile(), Checkpoint.encodeNone());
            directory.sync();
        }
        Collections.reverse(touched);
        directory.deleteInOrder(touched);
        kept.unseal();
        directory.sync();
        kept.cutAt(position);
        return end;
    }

    /** The position of an offset. The look-up may meet damage that is not known yet, and then steps over it. */
    private static int positionIn(Log log, Segment segment, long offset) throws IOException {
        try {
            return log.readerOf(segment).positionOf(offset);
        } catch (DamageException e) {
            segment.setDamage(segment.scrub(log.expectations()).examine().orElseThrow(() -> e));
            return log.readerOf(segment).positionOf(offset);
        }
    }
}
