package dev.varve.replication.state;

import static dev.varve.storage.testing.Generators.uniform;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.DurabilityFlags;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.EpochHistory;
import dev.varve.replication.raft.LeaderChangeEntry;
import dev.varve.replication.raft.LogStart;
import dev.varve.replication.raft.LogTruncation;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.retention.DeletionReason;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.Generators;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StateLogTest {
    private static final Path FILE = SimulatedDisk.ROOT.resolve(StateLog.FILE_NAME);
    private static final DirectoryIdentity IDENTITY =
            DirectoryIdentity.newBuilder().setNodeId(4).build();

    private final ArrayDeque<Runnable> writer = new ArrayDeque<>();
    private SimulatedDisk disk;
    private StateLog log;

    @BeforeEach
    void create() throws IOException {
        create(1);
    }

    private void create(long seed) throws IOException {
        writer.clear();
        disk = new SimulatedDisk(new SplittableRandom(seed));
        log = StateLog.create(disk, SimulatedDisk.ROOT, IDENTITY, writer::add);
    }

    @Test
    void aThousandChangesShareOneWriteAndOneFsync() throws IOException {
        List<CompletableFuture<Void>> stores = LongStream.rangeClosed(1, 1000)
                .mapToObj(id -> log.store(replica(id, 1)))
                .toList();
        assertThat(stores).noneMatch(CompletableFuture::isDone);

        disk.crashAfter(2);
        writer.remove().run();

        assertThat(stores).allMatch(CompletableFuture::isDone);
        disk.cutPower();
        assertThat(reopened().replicas()).hasSize(1000);
    }

    @Test
    void staysSmallHoweverManyChangesItHasTaken() throws IOException {
        for (int i = 0; i < 30_000; i++) {
            store(replica(1, i % 7));
        }
        store(replica(2, 3));
        var unused = log.remove(1);
        writer.remove().run();

        assertThat(disk.size(FILE)).isLessThan((1 << 20) + 1000);
        assertThat(reopened().replicas()).containsExactly(replica(2, 3));
        assertThat(reopened().identity()).isEqualTo(IDENTITY);
    }

    @Provide
    Arbitrary<Long> seeds() {
        return Generators.seeds();
    }

    @Provide
    Arbitrary<Integer> crashPoints() {
        return uniform(0, 20);
    }

    @Property(tries = 300)
    void aPowerCutLeavesTheLastStoredStateOrTheOneBeingStored(
            @ForAll("seeds") long seed, @ForAll("crashPoints") int crashAfter) throws IOException {
        create(seed);
        store(replica(1, 0));
        disk.crashAfter(crashAfter);
        int stored = 0;
        try {
            while (true) {
                store(replica(1, stored + 40));
                stored += 40;
            }
        } catch (SimulatedDisk.Crash expected) {
            disk.cutPower();
        }

        assertThat(reopened().replica(1).orElseThrow()).isIn(replica(1, stored), replica(1, stored + 40));
    }

    @Test
    void aFlippedBitAnywhereIsDamageAndNeverAForgottenVote() throws IOException {
        store(replica(1, 1));
        store(replica(1, 2));
        byte[] good = new byte[(int) disk.size(FILE)];
        disk.readAll(FILE).get(good);

        for (int position = 0; position < good.length; position++) {
            byte[] bad = good.clone();
            bad[position] ^= 0x04;
            disk.write(FILE, ByteBuffer.wrap(bad));

            assertThatThrownBy(this::reopened, "byte %d", position).isInstanceOf(DamageException.class);
        }
    }

    @Test
    void afterAFailedFsyncTheNextChangeWritesANewFile() throws IOException {
        store(replica(1, 1));
        disk.failSyncs(true);
        assertThat(storeAndWrite(replica(2, 1))).isCompletedExceptionally();

        disk.failSyncs(false);
        store(replica(3, 1));
        disk.cutPower();
        assertThat(reopened().replicas()).containsExactly(replica(1, 1), replica(2, 1), replica(3, 1));
    }

    @Test
    void aChangeThatThrowsFailsAndTheNextIsWritten() throws IOException {
        store(replica(1, 1));
        CompletableFuture<Void> broken = log.update(1, flags -> {
            throw new IllegalStateException("a bug");
        });
        writer.remove().run();
        assertThat(broken).isCompletedExceptionally();

        store(replica(2, 1));
        assertThat(reopened().replicas()).containsExactly(replica(1, 1), replica(2, 1));
    }

    private CompletableFuture<Void> storeAndWrite(StoredReplica replica) {
        CompletableFuture<Void> stored = log.store(replica);
        writer.remove().run();
        return stored;
    }

    private void store(StoredReplica replica) {
        storeAndWrite(replica).join();
    }

    private StateLog reopened() throws IOException {
        return StateLog.open(disk, SimulatedDisk.ROOT, writer::add);
    }

    private static StoredReplica replica(long id, int term) {
        List<ReplicaId> voters = List.of(new ReplicaId(4, id));
        EpochHistory epochHistory = new EpochHistory(IntStream.rangeClosed(0, term)
                .mapToObj(epoch -> new LeaderChangeEntry(epoch, 10L * epoch, voters))
                .toList());
        return new StoredReplica(
                id,
                new PartitionId(new UUID(1, 2), 3),
                "orders",
                new DurableState(
                        term,
                        id,
                        epochHistory,
                        new LogStart(5, 3, DeletionReason.REQUEST),
                        new LogTruncation.Truncate(0),
                        new DurabilityFlags(true, true, 9)),
                "boot");
    }
}
