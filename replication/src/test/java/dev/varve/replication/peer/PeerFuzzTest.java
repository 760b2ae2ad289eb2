package dev.varve.replication.peer;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.varve.proto.common.LeaderChange;
import dev.varve.proto.peer.Frame;
import dev.varve.proto.peer.LogPosition;
import dev.varve.proto.peer.PeerMessage;
import dev.varve.proto.peer.ReplicaMessage;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.Payload;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.Fuzzing;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A peer's frame is refused as malformed, or gives a message that means the same when it is sent on. */
public class PeerFuzzTest {
    public static void fuzzerTestOneInput(byte[] input) {
        Envelope envelope;
        try {
            PeerFrames.Decoded decoded = PeerFrames.decode(Unpooled.wrappedBuffer(input));
            decoded.message()
                    .getAnnouncements()
                    .getLedList()
                    .forEach(announcement -> LeaderAnnouncement.fromProto(2, announcement));
            envelope = Envelope.fromProto(
                    2,
                    decoded.message().getReplica(),
                    decoded.batches() == null ? null : Payload.of(decoded.batches()));
        } catch (IOException | IllegalArgumentException refused) {
            assertThat(refused.getMessage()).isNotBlank();
            return;
        }
        assertThat(Envelope.fromProto(
                        2, envelope.toProto(), envelope.message().payload().orElse(null)))
                .isEqualTo(envelope);
    }

    @Test
    void mutatedFramesAreRefusedOrUnderstood() throws Exception {
        ReplicaMessage.Builder message = ReplicaMessage.newBuilder()
                .setPartition(Protos.toProto(PartitionId.METADATA))
                .setTerm(3)
                .setFromReplicaId(7);
        LogPosition position =
                LogPosition.newBuilder().setEpoch(3).setOffset(900).build();
        LeaderChange leaderChange =
                Protos.toProto(new LeaderChangeEntry(3, 800, List.of(new ReplicaId(1, 7), new ReplicaId(2, 8))));
        List<byte[]> valid = Stream.of(
                        message.clone()
                                .setAppend(ReplicaMessage.Append.newBuilder()
                                        .setPrevious(position)
                                        .setLeaderChange(leaderChange)
                                        .setEndOffset(901)),
                        message.clone()
                                .setAck(ReplicaMessage.Ack.newBuilder()
                                        .setWritten(position)
                                        .setSession(5)),
                        message.clone()
                                .setInstallSnapshot(ReplicaMessage.InstallSnapshot.newBuilder()
                                        .addLeaderChanges(leaderChange)),
                        message.clone()
                                .setVoteRequest(
                                        ReplicaMessage.VoteRequest.newBuilder().setLast(position)),
                        message.clone()
                                .setRepairResponse(ReplicaMessage.RepairResponse.newBuilder()
                                        .setFrom(position)
                                        .setOutcome(ReplicaMessage.RepairResponse.Outcome.UNREADABLE)))
                .map(each -> Frame.newBuilder()
                        .setMessage(PeerMessage.newBuilder().setReplica(each))
                        .setBatches(each.hasAppend() ? ByteString.copyFrom(Batches.of("a")) : ByteString.EMPTY)
                        .build()
                        .toByteArray())
                .toList();
        Fuzzing.run("peer", valid, 50_000, PeerFuzzTest::fuzzerTestOneInput);
    }
}
