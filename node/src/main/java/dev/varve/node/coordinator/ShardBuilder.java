package dev.varve.node.coordinator;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.batch.InvalidBatchException;
import java.io.IOException;

/** Rebuilds one shard from its partition. A load that fails or is cancelled drops the builder without notice. */
public interface ShardBuilder<S extends CoordinatorShard> {
    /** Gets each committed batch in order, on a thread that reads the disk. Throwing fails the load. */
    void replay(Batch batch) throws IOException, InvalidBatchException;

    /** Called after the last batch, on the shard's thread. The shard may write records at once. */
    S build(ShardContext<S> context);
}
