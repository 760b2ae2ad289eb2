package dev.varve.node.metrics;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.metadata.MetadataView;
import dev.varve.node.util.Futures;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.LagReply;
import dev.varve.proto.console.LagRequest;
import dev.varve.proto.operations.PartitionName;
import dev.varve.replication.actor.LocalReplicas;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.Request;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.retention.RetentionDecision;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.SegmentMetadata;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Works out, on a partition's leader, how far behind a group's offset is: in records, in time, and against retention.
 *
 * @param readers may wait for the disk
 */
public record LagMeasurer(MetadataView metadata, LocalReplicas replicas, Executor readers) {
    private static final long ANSWER_MS = 1000;

    /** Transaction markers at the end are no lag, but some clients commit an offset before them. */
    static final int MAX_MARKERS_SKIPPED = 4;

    public CompletableFuture<LagReply> measure(LagRequest request) {
        Map<PartitionName, List<GroupListing.Position>> byPartition =
                request.getPositionsList().stream().collect(groupingBy(GroupListing.Position::getPartition));
        return Futures.all(byPartition.entrySet().stream()
                        .map(each -> measure(each.getKey(), each.getValue()))
                        .toList())
                .thenApply(all -> LagReply.newBuilder()
                        .addAllLags(all.stream().flatMap(List::stream).toList())
                        .build());
    }

    private CompletableFuture<List<LagReply.Lag>> measure(PartitionName name, List<GroupListing.Position> positions) {
        ReplicaHandle replica = metadata.image()
                .topic(name.getTopic())
                .map(topic -> replicas.find(topic.partitionId(name.getIndex())))
                .orElse(null);
        if (replica == null || !replica.status().serving()) {
            return completedFuture(List.of());
        }
        return replica.call(Request.Inspect::new, ANSWER_MS)
                .thenComposeAsync(
                        description -> description
                                .map(found -> measure(ReplicaStats.of(replica, found), positions))
                                .orElse(completedFuture(List.of())),
                        readers);
    }

    /** One read at a time, so that consumers' reads get in between. */
    private CompletableFuture<List<LagReply.Lag>> measure(ReplicaStats log, List<GroupListing.Position> positions) {
        RetentionDecision retention = log.description().decide(log.policy());
        List<LagReply.Lag> lags = new ArrayList<>();
        CompletableFuture<?> done = completedFuture(true);
        for (GroupListing.Position position : positions) {
            done = done.thenCompose(before -> lagAt(position.getOffset(), log, retention, MAX_MARKERS_SKIPPED))
                    .thenAccept(lag -> lag.ifPresent(
                            known -> lags.add(known.setPosition(position).build())));
        }
        return done.thenApply(all -> lags);
    }

    /** Empty if the next record cannot be read. */
    private CompletableFuture<Optional<LagReply.Lag.Builder>> lagAt(
            long offset, ReplicaStats log, RetentionDecision retention, int skipsLeft) {
        ReplicaDescription description = log.description();
        long from = Math.max(offset, description.logStart().offset());
        LagReply.Lag.Builder lag =
                LagReply.Lag.newBuilder().setRecords(Math.max(0, description.commitOffset() - offset));
        if (lag.getRecords() > 0) {
            overtakenInMs(offset, log, retention).ifPresent(lag::setOvertakenInMs);
        }
        if (from >= description.commitOffset()) {
            return completedFuture(Optional.of(lag));
        }
        return log.replica()
                .<FileSlice>call(replyTo -> new Request.Read(from, 1, replyTo), ANSWER_MS)
                .thenComposeAsync(
                        read -> {
                            Batch next = read.flatMap(LagMeasurer::headerOf).orElse(null);
                            if (next == null) {
                                return completedFuture(Optional.empty());
                            }
                            if (from == offset && skipsLeft > 0 && (next.isControl() || next.recordCount() == 0)) {
                                return lagAt(next.endOffset(), log, retention, skipsLeft - 1);
                            }
                            // Only the segment's range of arrivals is stored. Within that, the producer's timestamp is
                            // the best guess.
                            long arrivalMs = Math.max(
                                    read.get().firstArrivalMs(),
                                    Math.min(read.get().lastArrivalMs(), next.maxTimestamp()));
                            return completedFuture(
                                    Optional.of(lag.setAgeMs(Math.max(0, description.nowMs() - arrivalMs))));
                        },
                        readers);
    }

    private static Optional<Batch> headerOf(FileSlice slice) {
        ByteBuffer header = ByteBuffer.allocate(Batch.HEADER_BYTES);
        try {
            slice.file().read(header, slice.position());
            return Optional.of(new Batch(header.flip(), 0));
        } catch (IOException deletedOrUnreadable) {
            return Optional.empty();
        }
    }

    /** By the time limit exactly, by the size limit at the partition's average rate, and by a disk budget at the age at which it last deleted. */
    private static OptionalLong overtakenInMs(long offset, ReplicaStats log, RetentionDecision retention) {
        ReplicaDescription description = log.description();
        if (offset < description.logStart().offset()) {
            return OptionalLong.of(0);
        }
        double waitMs = retention
                .dueMsOf(offset)
                .filter(dueMs -> dueMs != SaturatingTime.NEVER)
                .map(dueMs -> (double) (dueMs - description.nowMs()))
                .orElse(Double.POSITIVE_INFINITY);
        if (log.policy().limitsBytes()) {
            long keptBytes = description.segments().stream()
                    .filter(segment -> segment.endOffset() > offset)
                    .mapToLong(SegmentMetadata::sizeInBytes)
                    .sum();
            waitMs = Math.min(
                    waitMs,
                    1000.0 * (log.policy().bytes() - keptBytes) / log.growth().bytesPerSecond());
        }
        if (log.policy().consent().isGiven() && description.logStart().cause() == DeletionReason.DISK_BUDGET) {
            long arrivalMs = retention
                    .expiryAt(offset)
                    .map(expiry -> expiry.segment().firstArrivalMs())
                    .orElse(description.nowMs());
            long ageMs =
                    Math.max(log.oldestAgeMs().orElse(0), log.policy().consent().minMs());
            waitMs = Math.min(waitMs, (double) SaturatingTime.plus(arrivalMs, ageMs) - description.nowMs());
        }
        return Double.isFinite(waitMs) ? OptionalLong.of((long) Math.max(0, waitMs)) : OptionalLong.empty();
    }
}
