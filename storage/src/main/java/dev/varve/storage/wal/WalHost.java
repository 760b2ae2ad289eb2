package dev.varve.storage.wal;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/** What a {@link WriteAheadLog} needs of its data directory. Any thread may call it. */
public interface WalHost {
    /** The id of the log that replicas rely on, or {@link WriteAheadLog#NO_ID}. It is kept outside the log, so that a lost one is noticed. */
    long storedId();

    /** Completes when the id is durable. No replica opens while an id that was given here is not. */
    CompletableFuture<Void> storeId(long id);

    /** Puts every replica that may have relied on the log in doubt, durably before any later {@link #storeId}. */
    void onDamaged();

    long newId();

    /** The most that the log's file may take of the disk now. */
    long roomBytes();

    long monotonicMs();

    long wallClockMs();

    /** Runs the writing of one frame. It needs a thread that never waits for a checkpoint. */
    void runWriter(Runnable task);

    void runInBackground(long delayMs, Runnable task);

    /** The log has failed to do something that it will try again. Syncs bypass it meanwhile, if they must. */
    void onFailure(IOException failure);
}
