package dev.varve.replication.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.proto.history.HistoryEvent;
import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileFormat;
import dev.varve.storage.testing.SimulatedDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class HistoryLogTest {
    private static final Path ROOT = SimulatedDisk.ROOT;
    private static final Path FILE = ROOT.resolve(HistoryLog.FILE_NAME);
    private static final UUID TOPIC = new UUID(1, 2);

    private final SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
    private final StateLog stateLog =
            StateLog.create(disk, ROOT, DirectoryIdentity.getDefaultInstance(), Runnable::run);
    private long nowMs;
    private HistoryLog history = open();

    HistoryLogTest() throws IOException {}

    private HistoryLog open() {
        return new HistoryLog(disk, ROOT, stateLog, new DiskSpaceGuard(disk, ROOT, 0), Runnable::run, () -> nowMs);
    }

    private static HistoryEvent.Builder event(int partition, int term) {
        return HistoryEvent.newBuilder()
                .setPartition(Protos.toProto(new PartitionId(TOPIC, partition)))
                .setTerm(term)
                .setInDoubt(true);
    }

    private List<Integer> terms(int partition) throws IOException {
        return history.read(TOPIC, Set.of(partition), 10_000).stream()
                .map(HistoryEvent::getTerm)
                .toList();
    }

    @Test
    void itSurvivesAPowerCutAndGoesOnAfterATornWrite() throws IOException {
        history.add(event(0, 1));
        history.add(event(1, 9));
        disk.cutPower();
        try (DiskFile file = disk.open(FILE)) {
            file.write(ByteBuffer.allocate(30).putInt(0, 20), file.size());
        }

        history = open();
        history.add(event(0, 2));

        history = open();
        assertThat(terms(0)).containsExactly(1, 2);
    }

    @Test
    void rollsNeverPushOutAnElectionAndTheFileStaysBounded() throws IOException {
        history.add(event(0, 1));
        for (int roll = 0; roll < 5000; roll++) {
            history.add(event(0, 2).setRolled(HistoryEvent.Rolled.newBuilder().setFromOffset(roll)));
        }

        List<HistoryEvent> kept = history.read(TOPIC, Set.of(0), 10_000);
        assertThat(kept).hasSize(1 + HistoryLog.KEPT_EVENTS);
        assertThat(kept.get(0).getTerm()).isEqualTo(1);
        assertThat(kept.get(HistoryLog.KEPT_EVENTS).getRolled().getFromOffset()).isEqualTo(4999);
        assertThat(disk.size(FILE)).isLessThan(50_000);
    }

    @Test
    void theEventsOfAReplicaThatIsGoneAreDroppedAfterADay() throws IOException {
        history.add(event(1, 1));
        nowMs = 2 * 86_400_000;
        for (int term = 0; term < 2000; term++) {
            history.add(event(0, term));
        }

        assertThat(terms(1)).isEmpty();
    }

    @Test
    void whatHappenedWhileTheDiskFailedIsWrittenLater() throws IOException {
        disk.failSyncs(true);
        history.add(event(0, 1));
        disk.failSyncs(false);
        history.add(event(0, 2));

        history = open();
        assertThat(terms(0)).containsExactly(1, 2);
    }

    @Test
    void aLaterReleasesFileIsLeftAsItIs() throws IOException {
        ByteBuffer batch = new FileFormat(0x56485354, 2).wrap(ByteBuffer.allocate(3));
        ByteBuffer later = ByteBuffer.allocate(4 + batch.remaining())
                .putInt(batch.remaining())
                .put(batch)
                .flip();
        disk.write(FILE, later.duplicate());

        history.add(event(0, 1));

        assertThat(disk.readAll(FILE)).isEqualTo(later);
        assertThatThrownBy(() -> terms(0)).hasMessageContaining("format version 2");
    }
}
