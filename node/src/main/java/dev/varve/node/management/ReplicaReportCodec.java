package dev.varve.node.management;

import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.ReplicaDescription;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.StableOffset;
import dev.varve.storage.inspect.OffsetStatus;
import dev.varve.storage.retention.Deletion;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentMetadata;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.TransactionSummary;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Converts a {@link ReplicaDescription} to and from the Protobuf report that nodes and the command line exchange. */
public final class ReplicaReportCodec {
    private ReplicaReportCodec() {}

    static InspectResponse problem(int nodeId, List<Integer> partitions, String problem) {
        InspectResponse.Builder answer = InspectResponse.newBuilder();
        partitions.forEach(index -> answer.addReplicasBuilder()
                .setNodeId(nodeId)
                .setPartition(index)
                .setProblem(problem));
        return answer.build();
    }

    static ReplicaReport.Builder toProto(ReplicaDescription replica, ReplicaStatus status) {
        ReplicaReport.Builder report = ReplicaReport.newBuilder()
                .setNowMs(replica.nowMs())
                .setLeading(replica.leading())
                .setLogStart(Protos.toProto(replica.logStart()))
                .setCommitOffset(replica.commitOffset())
                .putAllSettings(replica.settings())
                .setPendingDeletionBytes(replica.pendingDeletionBytes())
                .setCompactedOffset(replica.compactedOffset())
                .setTombstoneSafeOffset(replica.tombstoneSafeOffset())
                .setLastPassMs(replica.lastPassMs())
                .setCleanerError(replica.cleanerError())
                .putAllGroupOffsets(replica.groupOffsets())
                .setShortOfSpace(replica.shortOfSpace());
        report.setInDoubt(status.inDoubt());
        // The status may be later than the description.
        report.setStableOffset(Math.min(status.stable().offset(), replica.commitOffset()))
                .setStableHeldSinceMs(status.stable().heldSinceMs());
        status.stable().holder().map(ReplicaReportCodec::toProto).ifPresent(report::setStableHolder);
        status.epochHistory().all().forEach(leaderChange -> report.addLeaderChanges(Protos.toProto(leaderChange)));
        status.holes()
                .forEach(hole -> report.addHolesBuilder()
                        .setFromOffset(hole.fromOffset())
                        .setToOffset(hole.toOffset()));
        for (SegmentMetadata segment : replica.segments()) {
            report.addSegmentsBuilder()
                    .setBaseOffset(segment.baseOffset())
                    .setEndOffset(segment.endOffset())
                    .setSizeBytes(segment.sizeInBytes())
                    .setMinTimestamp(segment.minTimestamp())
                    .setMaxTimestamp(segment.maxTimestamp())
                    .setOffsetOfMaxTimestamp(segment.offsetOfMaxTimestamp())
                    .setFirstArrivalMs(segment.firstArrivalMs())
                    .setLastArrivalMs(segment.lastArrivalMs())
                    .setTombstonesDueMs(segment.tombstonesDueMs())
                    .setTombstonesEndOffset(segment.tombstonesEndOffset())
                    .setRollReason(segment.rollReason().code());
        }
        for (Deletion deletion : replica.deletions()) {
            report.addDeletionsBuilder()
                    .setFromOffset(deletion.fromOffset())
                    .setToOffset(deletion.toOffset())
                    .setFirstMs(deletion.firstMs())
                    .setLastMs(deletion.lastMs())
                    .setCause(deletion.cause().code())
                    .setLimit(deletion.limit())
                    .setStaleTimestamp(deletion.staleTimestamp());
        }
        return report;
    }

    /** Only for a report that names no problem. */
    public static ReplicaDescription fromProto(ReplicaReport report) {
        return new ReplicaDescription(
                report.getNowMs(),
                report.getLeading(),
                Protos.fromProto(report.getLogStart()),
                report.getCommitOffset(),
                report.getSettingsMap(),
                report.getSegmentsList().stream()
                        .map(ReplicaReportCodec::fromProto)
                        .toList(),
                report.getPendingDeletionBytes(),
                report.getDeletionsList().stream()
                        .map(ReplicaReportCodec::fromProto)
                        .toList(),
                report.getCompactedOffset(),
                report.getTombstoneSafeOffset(),
                report.getLastPassMs(),
                report.getCleanerError(),
                0,
                report.getGroupOffsetsMap(),
                0,
                report.getShortOfSpace(), false);
    }

    private static SegmentMetadata fromProto(ReplicaReport.Segment segment) {
        return new SegmentMetadata(
                segment.getBaseOffset(),
                segment.getEndOffset(),
                segment.getEndOffset(),
                segment.getSizeBytes(),
                segment.getMinTimestamp(),
                segment.getMaxTimestamp(),
                segment.getOffsetOfMaxTimestamp(),
                segment.getFirstArrivalMs(),
                segment.getLastArrivalMs(),
                segment.getTombstonesDueMs(),
                segment.getTombstonesEndOffset(),
                RollReason.ofCode(segment.getRollReason()),
                SegmentMetadata.Indexes.EMPTY,
                TransactionSummary.NONE);
    }

    private static Deletion fromProto(ReplicaReport.Deletion deletion) {
        return new Deletion(
                deletion.getFromOffset(),
                deletion.getToOffset(),
                deletion.getFirstMs(),
                deletion.getLastMs(),
                DeletionReason.ofCode(deletion.getCause()),
                deletion.getLimit(),
                deletion.getStaleTimestamp());
    }

    static ReplicaReport.Transaction toProto(OpenTransaction open) {
        return ReplicaReport.Transaction.newBuilder()
                .setProducerId(open.producerId())
                .setProducerEpoch(open.producerEpoch())
                .setFirstOffset(open.firstOffset())
                .build();
    }

    public static StableOffset stableOffsetOf(ReplicaReport report) {
        ReplicaReport.Transaction holder = report.getStableHolder();
        return report.hasStableHolder()
                ? new StableOffset(
                        report.getStableOffset(),
                        Optional.of(new OpenTransaction(
                                holder.getProducerId(), (short) holder.getProducerEpoch(), holder.getFirstOffset())),
                        report.getStableHeldSinceMs())
                : StableOffset.at(report.getCommitOffset());
    }

    static ReplicaReport.Probe toProto(OffsetStatus probe) {
        return ReplicaReport.Probe.newBuilder()
                .setOffset(probe.offset())
                .setTombstone(probe.tombstone())
                .setDeleteHorizonMs(probe.deleteHorizonMs())
                .build();
    }

    public static @Nullable OffsetStatus probeOf(ReplicaReport report) {
        ReplicaReport.Probe probe = report.getProbe();
        return report.hasProbe()
                ? new OffsetStatus(probe.getOffset(), probe.getTombstone(), probe.getDeleteHorizonMs())
                : null;
    }
}
