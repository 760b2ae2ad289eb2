package dev.varve.node.metadata;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.rpc.RpcClient;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.rpc.RpcServer;
import dev.varve.proto.admin.ImageProgress;
import dev.varve.proto.journal.JournalRecord;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.peer.LeaderAnnouncements;
import dev.varve.replication.peer.LeaderRegistry;
import dev.varve.replication.raft.ReplicaId;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Node 1 hears only node 2. The events here each issue producer ids, so one number tells the images apart. */
@Timeout(60)
class MetadataCatchUpTest {
    private final List<Long> shown = new CopyOnWriteArrayList<>();
    private final MetadataView cutOff = new MetadataView(cause -> {});
    private final MetadataView peer = new MetadataView(cause -> {});
    private final MetadataCatchUp catchUp;
    private UnaryOperator<ImageProgress> answers = answer -> answer;

    MetadataCatchUpTest() throws IOException {
        LeaderRegistry leaders = new LeaderRegistry();
        leaders.onLinkUp(new ReplicaId(2, 2), LeaderAnnouncements.getDefaultInstance());
        cutOff.addListener(image -> shown.add(image.nextProducerId()));
        RpcServer peerServer = new RpcServer();
        peerServer.register(
                RpcMethods.IMAGE_PROGRESS,
                after -> completedFuture(answers.apply(MetadataCatchUp.answer(after, peer))));
        RpcClient client = new RpcClient(1, new RpcServer(), (node, call, timeoutMs) -> peerServer.answer(call));
        catchUp = new MetadataCatchUp(1, cutOff, leaders, client);
        commit(cutOff, 1, List.of(ids(10)));
        commit(peer, 1, List.of(ids(10)));
    }

    private static MetadataEvent ids(long next) {
        return MetadataEvent.newBuilder().setProducerIdsIssued(next).build();
    }

    private static void commit(MetadataView view, long firstSequenceNr, List<MetadataEvent> events) throws IOException {
        List<JournalRecord> records = new ArrayList<>();
        for (MetadataEvent event : events) {
            JournalRecord.Builder record = JournalRecord.newBuilder();
            record.getEventBuilder()
                    .setSequenceNr(firstSequenceNr + records.size())
                    .getPayloadBuilder()
                    .setSerializerId(MetadataEventSerializer.ID)
                    .setManifest(MetadataEventSerializer.MANIFEST)
                    .setBytes(event.toByteString());
            records.add(record.build());
        }
        view.onEvents(records);
        view.onCurrent(firstSequenceNr + records.size());
    }

    private void tickUntil(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            catchUp.tick();
            Thread.sleep(1);
        }
    }

    @Test
    void itGetsThePeersWritesAndItsOwnReplicaDoesNotTakeItBack() throws Exception {
        commit(peer, 2, List.of(ids(20)));
        commit(peer, 3, List.of(ids(30)));
        peer.lease.confirm(Long.MAX_VALUE);
        long before = cutOff.lease.confirmedAtMs();

        tickUntil(() -> cutOff.sequenceNr() == 3 && cutOff.lease.confirmedAtMs() > before);
        commit(cutOff, 2, List.of(ids(20)));
        commit(cutOff, 3, List.of(ids(30)));
        commit(cutOff, 4, List.of(ids(40)));

        assertThat(shown).containsExactly(10L, 30L, 40L);
    }

    @Test
    void aSnapshotStandsInForTheWritesThatThePeerHasDropped() throws Exception {
        commit(peer, 2, List.of(ids(20)));
        commit(peer, 3, peer.image().snapshot());
        assertThat(peer.history().writes()).hasSize(1);

        tickUntil(() -> cutOff.sequenceNr() == peer.sequenceNr());

        assertThat(cutOff.image()).isEqualTo(peer.image());
    }

    @Test
    void aLongAnswerEndsBetweenWrites() throws IOException {
        commit(peer, 2, List.of(ids(20), ids(21)));
        commit(peer, 4, List.of(ids(30)));

        assertThat(peer.history().writesAfter(cutOff.history().version(), 1))
                .singleElement()
                .matches(write -> write.getEventsCount() == 2);
    }

    @Test
    void aForcedElectionOverridesWhatPeersHadPassedOn() throws Exception {
        commit(peer, 2, List.of(ids(20), ids(30)));
        tickUntil(() -> cutOff.sequenceNr() == 3);

        commit(cutOff, 2, List.of(MetadataEvent.newBuilder().setEraBegun(1).build()));

        assertThat(cutOff.history().version()).isEqualTo(new ImageVersion(1, 2));
        assertThat(peer.history().writesAfter(cutOff.history().version(), 1000)).isEmpty();
    }

    @Test
    void behindAPeerThatPassesNothingOnItStopsServingWhenItsLeaseEnds() throws IOException {
        answers = answer ->
                ImageProgress.newBuilder().setSequenceNr(answer.getSequenceNr()).build();
        commit(peer, 2, List.of(ids(20)));

        catchUp.tick();

        assertThat(cutOff.lease.stateAt(MetadataView.nowMs() + MetadataLease.DURATION_MS))
                .isEqualTo(MetadataLease.State.BEHIND);
    }
}
