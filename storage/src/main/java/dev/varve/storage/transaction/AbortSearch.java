package dev.varve.storage.transaction;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Finds the aborted transactions that have records in a range of offsets, in a snapshot of a log's indexes. */
public record AbortSearch(long fromOffset, List<TransactionIndex.Lookup> indexes) {
    /** Whether it is known, with no need for the disk, that there is none. */
    public boolean isEmpty() {
        return indexes.isEmpty();
    }

    /** Blocks on the disk, and may run on any thread. The offset may not exceed the one that the search was made for. */
    public List<AbortedTransaction> below(long toOffset) throws IOException {
        List<AbortedTransaction> found = new ArrayList<>();
        for (TransactionIndex.Lookup index : indexes) {
            found.addAll(index.overlapping(fromOffset, toOffset));
        }
        return found;
    }
}
