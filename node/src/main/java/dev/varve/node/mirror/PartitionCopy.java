package dev.varve.node.mirror;

import static java.util.Objects.requireNonNull;

import dev.varve.node.mirror.source.SourceClient;
import dev.varve.node.mirror.source.SourceLeaders;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.replication.Failures;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.copy.CopyCursor;
import dev.varve.storage.copy.SourceDivergedException;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One partition of a mirror, for one epoch of its local leader. Only the {@link MirrorFetcher}'s thread uses it, except for {@link #describe}. */
final class PartitionCopy {

    private static final long RETRY_MS = 250;
    /** The next read overlaps the commit of this much. */
    private static final long MAX_UNCOMMITTED_BYTES = 8 << 20;

    private static final long RATE_WINDOW_MS = 5000;

    /** What the source last said. */
    private record Heard(long atMs, long logStart, long endOffset, long lag) {}

    final SourcePartition source;
    final int epoch;
    private final CopyTarget target;
    private final Executor thread;

    private @Nullable CopyCursor cursor;
    private boolean positioning;
    private boolean raisingStart;
    private boolean needsSourceStart;
    private int sourceEpoch = -1;
    private long uncommittedBytes;
    private long retryAtMs = Long.MIN_VALUE;

    private volatile String problem = "";
    private volatile @Nullable Heard heard;
    /** One to two windows old, and less than one. */
    private volatile @Nullable Heard rateBase;

    private @Nullable Heard nextRateBase;

    PartitionCopy(ReplicaHandle replica, int epoch, SourcePartition source, Executor thread) {
        this.target = new CopyTarget(replica);
        this.epoch = epoch;
        this.source = source;
        this.thread = thread;
    }

    boolean isOf(ReplicaHandle replica) {
        return target.replica().equals(replica) && epoch == replica.status().epoch();
    }

    UUID topicId() {
        return target.replica().spec().partition().topicId();
    }

    long uncommittedBytes() {
        return uncommittedBytes;
    }

    /** Whether it will want to read again in a moment, so that a fetch for other partitions must not wait long. */
    boolean isBusy() {
        return uncommittedBytes > MAX_UNCOMMITTED_BYTES || positioning;
    }

    boolean needsSourceStart() {
        return needsSourceStart;
    }

    /** Starts what it needs from its replica, and returns whether it can take a read now. */
    boolean prepare(long nowMs) {
        if (nowMs < retryAtMs) {
            return false;
        }
        if (cursor == null && !positioning && uncommittedBytes == 0) {
            positioning = true;
            when(
                    target.position(thread),
                    () -> positioning = false,
                    position -> cursor = new CopyCursor(position.endOffset(), position.last()));
        }
        Heard last = heard;
        if (cursor != null && last != null && !raisingStart) {
            CompletableFuture<Long> raised = target.followLogStart(last.logStart());
            if (!raised.isDone()) {
                raisingStart = true;
                when(raised, () -> raisingStart = false, start -> {});
            }
        }
        return cursor != null && !isBusy();
    }

    SourceClient.Wanted wanted(SourceLeaders.Leader leader) {
        CopyCursor ready = requireNonNull(cursor);
        if (leader.epoch() != sourceEpoch) {
            sourceEpoch = leader.epoch();
            ready.onInterrupted();
        }
        return new SourceClient.Wanted(source, leader.epoch(), ready.nextRead());
    }

    /** An answer is of no use once an append has failed, or another broker has answered first. */
    boolean awaits(SourceClient.Wanted wanted) {
        return cursor != null && cursor.nextRead() == wanted.offset() && wanted.leaderEpoch() == sourceEpoch;
    }

    void onOutOfRange() {
        needsSourceStart = true;
    }

    void onSourceStart(long logStart) throws IOException {
        CopyCursor ready = requireNonNull(cursor);
        needsSourceStart = false;
        if (logStart <= ready.nextRead()) {
            throw new IOException(truncated(ready));
        }
        ready.onSourceStart(logStart);
    }

    private static String truncated(CopyCursor cursor) {
        return "the source's log ends before offset %d, up to which it was copied".formatted(cursor.position());
    }

    void onRead(SourceRead read, long nowMs) throws SourceDivergedException {
        CopyCursor ready = requireNonNull(cursor);
        for (CopyChunk chunk :
                ready.advance(read, target.replica().config().log().retention(), System.currentTimeMillis())) {
            int bytes = chunk.batches().remaining();
            uncommittedBytes += bytes;
            when(target.append(chunk), () -> uncommittedBytes -= bytes, written -> {});
        }
        problem = read.endOffset() < ready.position() ? truncated(ready) : "";
        Heard now = new Heard(
                nowMs,
                read.logStart(),
                read.endOffset(),
                read.endOffset() - Math.max(ready.position(), read.logStart()));
        if (nextRateBase == null || nowMs - nextRateBase.atMs() >= RATE_WINDOW_MS) {
            rateBase = nextRateBase == null ? now : nextRateBase;
            nextRateBase = now;
        }
        heard = now;
    }

    void onSourceFailed(String reason, long nowMs) {
        problem = reason;
        needsSourceStart = false;
        retryAtMs = nowMs + RETRY_MS;
        if (cursor != null) {
            cursor.onInterrupted();
        }
    }

    /** After a refusal it is not known how much was appended, so the copy begins again from the log's end. */
    private <T> void when(CompletableFuture<T> answer, Runnable always, Consumer<T> onSuccess) {
        var unused = answer.whenCompleteAsync(
                (value, refusal) -> {
                    always.run();
                    if (refusal == null) {
                        onSuccess.accept(value);
                    } else if (cursor != null || uncommittedBytes == 0) {
                        problem = Failures.describe(refusal);
                        cursor = null;
                        needsSourceStart = false;
                        retryAtMs = MirrorServices.nowMs() + RETRY_MS;
                    }
                },
                thread);
    }

    /** Any thread may call it. */
    void describe(CopyProgress.Partition.Builder progress) {
        progress.setProblem(problem);
        Heard last = heard;
        Heard base = rateBase;
        if (last != null) {
            CopyProgress.Source.Builder said = progress.getSourceBuilder()
                    .setLogStart(last.logStart())
                    .setEndOffset(last.endOffset())
                    .setHeardMsAgo(MirrorServices.nowMs() - last.atMs());
            if (base != null && last.atMs() - base.atMs() >= 1000) {
                said.setCatchUpRate(1000.0 * (base.lag() - last.lag()) / (last.atMs() - base.atMs()));
            }
        }
    }
}
