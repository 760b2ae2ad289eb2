package dev.varve.replication.replica;

import dev.varve.replication.core.Cut;
import dev.varve.replication.core.DurableState;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.StateLog;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.Ids;
import dev.varve.storage.Log;
import dev.varve.storage.LogConfig;
import dev.varve.storage.LogDirectory;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.retention.RetentionNotes;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;

/**
 * A replica's log and stored state, checked against each other.
 *
 * @param isNew whether it was just made, so that its state is not stored yet
 */
public record ReplicaFiles(
        LogDirectory directory, StateLog stateLog, Log log, DurableState state, RetentionNotes notes, boolean isNew) {
    /**
     * Opens a replica, or makes it if the state log has never heard of it. Blocks.
     *
     * @throws IOException if it is lost or damaged; it must then neither vote nor acknowledge
     */
    public static ReplicaFiles open(DataDirectory data, ReplicaSpec spec, LogConfig config, long nowMs)
            throws IOException {
        LogDirectory directory =
                data.partitionDirectory(spec.topic(), spec.partition().index());
        UUID topicId = spec.partition().topicId();
        Optional<StoredReplica> stored = data.stateLog().replica(spec.self().id());
        if (stored.isEmpty()) {
            if (directory.holdsRecords()) {
                throw new LostReplicaException(
                        directory.path() + " holds records, but the state log knows nothing of them");
            }
            // The directory comes first: once the state is stored, a missing directory means a lost one.
            Log log = Log.create(directory, config);
            directory.writeTopicId(topicId);
            return new ReplicaFiles(
                    directory,
                    data.stateLog(),
                    log,
                    DurableState.genesis(spec.firstVoters()),
                    RetentionNotes.NONE,
                    true);
        }
        if (!directory.exists()) {
            throw new LostReplicaException(directory.path() + " is missing");
        }
        Optional<UUID> found = directory.readTopicId();
        if (found.isPresent() && !found.get().equals(topicId)) {
            throw new LostReplicaException(
                    directory.path() + " belongs to another topic, with the id " + Ids.format(found.get()));
        }
        DurableState state = stored.get().state();
        RetentionNotes notes =
                RetentionNotes.read(directory.disk(), directory.path()).orElse(RetentionNotes.NONE);
        Log log = state.cut() instanceof Cut.Restart restart
                ? Log.createAt(directory, config, restart.offset(), restart.state())
                : Log.open(directory, config, state.logStart().base(), nowMs);
        try {
            if (state.cut() instanceof Cut.Truncate truncate) {
                log.truncateTo(truncate.offset(), nowMs);
            }
            requireAgreement(directory, log, state);
            if (found.isEmpty() || state.cut() != null) {
                directory.writeTopicId(topicId);
            }
        } catch (IOException e) {
            log.close();
            throw e;
        }
        return new ReplicaFiles(directory, data.stateLog(), log, state, notes, false);
    }

    private static void requireAgreement(LogDirectory directory, Log log, DurableState state) throws DamageException {
        long start = state.logStart().base();
        long promisedEnd = Math.max(state.markers().last().startOffset(), start);
        if (log.firstOffset() > start || log.endOffset() < promisedEnd) {
            throw new DamageException(
                    directory.path(),
                    "it holds offsets %d to %d, and must hold at least %d to %d"
                            .formatted(log.firstOffset(), log.endOffset(), start, promisedEnd));
        }
    }
}
