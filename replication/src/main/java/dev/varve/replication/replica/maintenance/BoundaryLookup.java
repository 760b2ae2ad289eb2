package dev.varve.replication.replica.maintenance;

import dev.varve.replication.replica.io.SerialJobRunner;
import dev.varve.storage.disk.IoTask;
import dev.varve.storage.log.LogJob;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/** Finds a batch boundary near an offset, off the replica's thread, and remembers the last one. */
final class BoundaryLookup {
    private static final long NONE = -1;

    private final SerialJobRunner lane;
    private final LongConsumer onDamage;
    private long asked = NONE;
    private long found = NONE;

    /** {@code lane} is the one on which segments are removed and swapped. Its end of a job brings another pass. */
    BoundaryLookup(SerialJobRunner lane, LongConsumer onDamage) {
        this.lane = lane;
        this.onDamage = onDamage;
    }

    /** Empty until the search has ended. The offset must be committed, so that no truncation can change the answer. */
    OptionalLong near(long offset, Supplier<IoTask<Long>> search) {
        if (offset != asked && !lane.isBusy()) {
            IoTask<Long> task = search.get();
            AtomicLong result = new AtomicLong();
            asked = offset;
            found = NONE;
            lane.run(
                    new LogJob(() -> result.set(task.run()), () -> found = result.get()),
                    failure -> onDamage.accept(offset));
        }
        return offset == asked && found != NONE ? OptionalLong.of(found) : OptionalLong.empty();
    }

    /** Tries a search that has failed once more, as after a repair. */
    void onSegmentsChanged() {
        asked = found == NONE && !lane.isBusy() ? NONE : asked;
    }
}
