package dev.varve.replication.replica;

import static dev.varve.storage.simulator.SimulatedDisk.ROOT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.proto.state.DirectoryIdentity;
import dev.varve.replication.PartitionId;
import dev.varve.replication.raft.DurableState;
import dev.varve.replication.raft.ReplicaId;
import dev.varve.replication.state.DataDirectory;
import dev.varve.replication.state.Directories;
import dev.varve.replication.state.DiskWorkers;
import dev.varve.replication.state.StateLog;
import dev.varve.replication.state.StoredReplica;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.TestSeed;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.UUID;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

class ReplicaCopyTest {
    private static final ReplicaId SELF = new ReplicaId(1, 1);
    private static final ReplicaSpec SPEC =
            new ReplicaSpec("orders", new PartitionId(new UUID(1, 1), 0), SELF, List.of(SELF));
    private static final Path FILES = ROOT.resolve("orders-0");

    private final RandomGenerator random = new SplittableRandom(TestSeed.get());

    @Test
    void thePromotedCopyIsDurableAndEqualsTheOriginalHoweverThatChangedMeanwhile() throws IOException {
        for (int run = 0; run < 200; run++) {
            DataDirectory source = source();
            SimulatedDisk targetDisk = new SimulatedDisk(random);
            changeFiles(source.files().disk());
            try (ReplicaCopy copy = ReplicaCopy.begin(SPEC, source, directoryOn(targetDisk))) {
                for (int step = 0; step < 8; step++) {
                    copy.step(random.nextBoolean() ? random.nextInt(1, 100) : 1 << 20);
                    changeFiles(source.files().disk());
                }
                copy.promote();
            }
            targetDisk.cutPower();

            assertThat(contents(targetDisk)).isEqualTo(contents(source.files().disk()));
            assertThat(StateLog.readReplicas(targetDisk, ROOT)).singleElement().matches(stored -> !stored.inactive());
            assertThat(source.holds(SELF.id())).isFalse();
        }
    }

    @Test
    void aDirectoryWithoutRoomOrWithOtherRecordsOfThatNameIsLeftAlone() throws IOException {
        DataDirectory source = source();
        source.files().disk().write(FILES.resolve("0.log"), ByteBuffer.allocate(1000));
        SimulatedDisk disk = new SimulatedDisk(random);
        DataDirectory target = directoryOn(disk);

        disk.leaveRoom(999);
        assertThatThrownBy(() -> ReplicaCopy.begin(SPEC, source, target)).hasMessageContaining("no room");
        disk.leaveRoom(Long.MAX_VALUE);
        disk.createDirectory(FILES);
        disk.write(FILES.resolve("0.log"), ByteBuffer.allocate(7));
        assertThatThrownBy(() -> ReplicaCopy.begin(SPEC, source, target)).hasMessageContaining("another replica");
        assertThat(disk.size(FILES.resolve("0.log"))).isEqualTo(7);
        assertThat(target.stateLog().replicas()).isEmpty();
    }

    /** As appends, truncations, compaction and retention do. */
    private void changeFiles(Disk disk) throws IOException {
        for (int change = random.nextInt(8); change > 0; change--) {
            Path file = FILES.resolve(random.nextInt(4) + ".log");
            byte[] bytes = new byte[random.nextInt(1, 100)];
            random.nextBytes(bytes);
            switch (disk.exists(file) ? random.nextInt(6) : 0) {
                case 0 -> disk.replace(file, ByteBuffer.wrap(bytes));
                case 1 -> disk.delete(file);
                case 2 -> disk.setModifiedMs(file, random.nextInt(1000));
                default -> {
                    try (DiskFile open = disk.open(file)) {
                        long position = random.nextBoolean() ? open.size() : random.nextLong(open.size() + 1);
                        if (random.nextInt(3) == 0) {
                            open.truncate(position);
                        } else {
                            open.write(ByteBuffer.wrap(bytes), position);
                        }
                    }
                }
            }
        }
    }

    private static Map<String, List<?>> contents(Disk disk) throws IOException {
        Map<String, List<?>> files = new TreeMap<>();
        for (String name : disk.list(FILES)) {
            files.put(name, List.of(disk.readAll(FILES.resolve(name)), disk.modifiedMs(FILES.resolve(name))));
        }
        return files;
    }

    private DataDirectory source() throws IOException {
        DataDirectory source = directoryOn(new SimulatedDisk(random));
        source.files().disk().createDirectory(FILES);
        source.stateLog()
                .store(new StoredReplica(
                        SELF.id(), SPEC.partition(), SPEC.topic(), DurableState.initial(SPEC.firstVoters()), "boot"))
                .join();
        return source;
    }

    private static DataDirectory directoryOn(SimulatedDisk disk) throws IOException {
        return Directories.plain(
                ROOT,
                StateLog.create(disk, ROOT, DirectoryIdentity.getDefaultInstance(), Runnable::run),
                new FileCache(disk, 10),
                DiskWorkers.allOn(Runnable::run),
                "boot");
    }
}
