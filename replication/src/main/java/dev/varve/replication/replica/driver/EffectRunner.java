package dev.varve.replication.replica.driver;

import dev.varve.replication.raft.Effect;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.Message;
import dev.varve.replication.raft.Raft;
import dev.varve.replication.replica.ReplicaHost;
import dev.varve.replication.replica.ReplicaSpec;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.replication.replica.io.IncomingBatches;
import dev.varve.replication.replica.io.LogFlusher;
import dev.varve.replication.replica.io.ReplicaIo;
import dev.varve.replication.replica.maintenance.ReplicaMaintenance;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Carries out the Raft core's {@link Effect}s. */
record EffectRunner(
        ReplicaSpec spec,
        Raft raft,
        ReplicaHost host,
        ReplicaIo io,
        LogFlusher flusher,
        ReplicaReader reader,
        RequestHandler requests,
        ReplicaMaintenance maintenance,
        StatusPublisher status) {

    void perform(Effect effect) throws IOException {
        if (effect instanceof Effect.Send send) {
            host.send(send.to(), send.message());
        } else if (effect instanceof Effect.Write write) {
            IncomingBatches.write(write, io.log(), host.wallClockMs());
            host.counters()
                    .add(
                            TopicCounters.Kind.REPLICATION_BYTES_IN,
                            write.records().sizeInBytes());
        } else if (effect instanceof Effect.SyncSoon) {
            flusher.syncSoon();
        } else if (effect instanceof Effect.Appended) {
            onAppended();
        } else if (effect instanceof Effect.Commit commit) {
            onCommit(commit);
        } else if (effect instanceof Effect.StateChanged) {
            onStateChanged();
        } else if (effect instanceof Effect.Read read) {
            reader.readForFollower(read, io.log());
        } else if (effect instanceof Effect.SendSnapshot snapshot) {
            sendSnapshot(snapshot);
        } else if (effect instanceof Effect.Store store) {
            io.store(store.state());
        } else if (effect instanceof Effect.SyncNow) {
            flusher.syncNow();
        } else if (effect instanceof Effect.TruncateLog truncate) {
            truncate(truncate.truncation());
        } else {
            throw new IllegalArgumentException("no handler for " + effect);
        }
    }

    private void onAppended() throws IOException {
        status.publish(io.log());
        maintenance.onAppended(io.log());
        flusher.startDueJobs(raft.logStart().base(), raft.commitOffset());
    }

    /** The status goes first. It wakes the waiting fetches, and lets a producer that has its answer read its record. */
    private void onCommit(Effect.Commit commit) throws IOException {
        status.publish(io.log());
        requests.onCommit(commit);
        maintenance.onCommit(io.log());
        flusher.startDueJobs(raft.logStart().base(), commit.commitOffset());
    }

    private void onStateChanged() {
        status.publish(io.log());
        requests.onStateChanged();
        maintenance.runSoon();
    }

    private void sendSnapshot(Effect.SendSnapshot snapshot) {
        ByteBuffer producerState = io.log().stateBelow(snapshot.logStart().base());
        host.send(
                snapshot.to(),
                new Message.InstallSnapshot(
                        snapshot.term(), snapshot.logStart(), snapshot.epochHistory(), producerState));
    }

    private void truncate(LogTruncation truncation) throws IOException {
        maintenance.beforeTruncation(io.log());
        flusher.truncate(truncation);
    }
}
