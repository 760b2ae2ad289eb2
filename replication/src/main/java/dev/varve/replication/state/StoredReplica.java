package dev.varve.replication.state;

import com.google.protobuf.ByteString;
import dev.varve.proto.state.ReplicaRecord;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.DurabilityFlags;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.EpochHistory;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogTruncation;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A replica as the state log knows it.
 *
 * @param bootId the kernel's boot id when the running replica last stored its state, or empty if that is not known
 * @param inactive whether its files here are only a copy, which a move between directories is making or has left behind
 */
public record StoredReplica(
        long replicaId, PartitionId partition, String topic, DurableState state, String bootId, boolean inactive) {
    public StoredReplica(long replicaId, PartitionId partition, String topic, DurableState state, String bootId) {
        this(replicaId, partition, topic, state, bootId, false);
    }

    public StoredReplica asInactive() {
        return new StoredReplica(replicaId, partition, topic, state, bootId, true);
    }

    /** The epoch history changes only at its ends, so a record leaves out the entries that the previous record had. */
    ReplicaRecord toProto(@Nullable StoredReplica previous) {
        List<LeaderChangeEntry> epochHistory = state.epochHistory().all();
        List<LeaderChangeEntry> before =
                previous == null ? List.of() : previous.state.epochHistory().all();
        int kept = 0;
        while (kept < Math.min(epochHistory.size(), before.size())
                && epochHistory.get(kept).equals(before.get(kept))) {
            kept++;
        }
        ReplicaRecord.Builder record = ReplicaRecord.newBuilder()
                .setReplicaId(replicaId)
                .setPartition(Protos.toProto(partition))
                .setTopic(topic)
                .setInactive(inactive)
                .setTerm(state.term())
                .setVotedFor(state.votedFor())
                .setKeptLeaderChanges(kept)
                .addAllLeaderChanges(
                        epochHistory.stream().skip(kept).map(Protos::toProto).toList())
                .setLogStart(Protos.toProto(state.logStart()))
                .setInDoubt(state.flags().inDoubt())
                .setBootId(state.flags().dirty() ? "" : bootId)
                .setDirtyBootId(state.flags().dirty() ? bootId : "")
                .setTombstoneSafeOffset(state.flags().tombstoneSafeOffset());
        if (state.truncation() instanceof LogTruncation.Truncate truncate) {
            record.setTruncateTo(truncate.offset());
        } else if (state.truncation() instanceof LogTruncation.Restart restart) {
            record.getRestartBuilder()
                    .setBaseOffset(restart.offset())
                    .setState(ByteString.copyFrom(restart.state().duplicate()));
        }
        return record.build();
    }

    static StoredReplica fromProto(ReplicaRecord record, @Nullable StoredReplica previous) {
        List<LeaderChangeEntry> epochHistory = new ArrayList<>();
        if (previous != null) {
            epochHistory.addAll(previous.state.epochHistory().all().subList(0, record.getKeptLeaderChanges()));
        }
        record.getLeaderChangesList().forEach(leaderChange -> epochHistory.add(Protos.fromProto(leaderChange)));
        LogTruncation truncation = switch (record.getCutCase()) {
            case TRUNCATE_TO -> new LogTruncation.Truncate(record.getTruncateTo());
            case RESTART ->
                new LogTruncation.Restart(
                        record.getRestart().getBaseOffset(),
                        record.getRestart().getState().asReadOnlyByteBuffer());
            case CUT_NOT_SET -> null;
        };
        return new StoredReplica(
                record.getReplicaId(),
                Protos.fromProto(record.getPartition()),
                record.getTopic(),
                new DurableState(
                        record.getTerm(),
                        record.getVotedFor(),
                        new EpochHistory(epochHistory),
                        Protos.fromProto(record.getLogStart()),
                        truncation,
                        new DurabilityFlags(
                                record.getInDoubt(),
                                !record.getDirtyBootId().isEmpty(),
                                record.getTombstoneSafeOffset())),
                record.getDirtyBootId().isEmpty() ? record.getBootId() : record.getDirtyBootId(),
                record.getInactive());
    }
}
