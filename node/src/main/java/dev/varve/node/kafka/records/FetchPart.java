package dev.varve.node.kafka.records;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.transaction.AbortedTransaction;
import java.util.List;
import java.util.OptionalInt;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** One partition of a Fetch request, and what has been found for it so far. */
final class FetchPart {
    final FetchSessions.Key key;
    final FetchPartition asked;
    final boolean readCommitted;
    ClusterState.Lookup found = ClusterState.Lookup.failed(Errors.NONE, null);
    Errors error = Errors.NONE;

    @Nullable
    FileSlice slice;

    /** The follower that the consumer is sent to, in place of records. */
    OptionalInt preferredReplica = OptionalInt.empty();

    /** Under read_committed, the aborted transactions that have records in the slice. */
    List<AbortedTransaction> aborted = List.of();

    /** The last of the slices that were read before a wait, and the size of them all. */
    @Nullable
    FileSlice counted;

    long countedBytes;

    FetchPart(FetchSessions.Wanted wanted, boolean readCommitted) {
        this.readCommitted = readCommitted;
        this.key = wanted.key();
        this.asked = wanted.asked();
    }

    long readFrom() {
        return counted == null ? asked.fetchOffset() : counted.endOffset();
    }

    /** Waiting cannot help where a limit or a segment's end has cut the read short. */
    boolean isCutShort() {
        return hasRecordsAfter(slice == null ? readFrom() : slice.endOffset())
                || (slice != null && counted != null && !slice.file().equals(counted.file()));
    }

    boolean hasRecordsAfter(long offset) {
        return error == Errors.NONE
                && preferredReplica.isEmpty()
                && offset < found.status().readableEnd(readCommitted);
    }
}
