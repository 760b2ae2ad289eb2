package dev.varve.replication.replica;

import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.transaction.AbortedTransaction;
import java.util.List;

/** Batches below the last stable offset, with the aborted transactions that a consumer must leave out of them. */
public record StableSlice(FileSlice slice, List<AbortedTransaction> aborted) {}
