package dev.varve.node.disk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.raft.ForcedElectionEpochs;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.log.Log;
import dev.varve.storage.log.LogConfig;
import dev.varve.storage.retention.BudgetConsent;
import dev.varve.storage.retention.GroupHold;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.SimulatedDisk;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LostDirectoryTest {
    private static final int FORCED_EPOCH = ForcedElectionEpochs.after(0, 0).orElseThrow();

    private final SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
    private final FileCache files = new FileCache(disk, 10);

    @ParameterizedTest
    @CsvSource(textBlock = """
        # forced, era, assigned here, rebuilt, needs room, majority is whole
        false, 0, true, false, false, true, AWAITS_REBUILD
        false, 0, true, true, false, false, REBUILT
        false, 0, true, false, true, true, ROOM_NEEDED
        false, 0, true, false, true, false, AWAITS_REBUILD
        false, 0, false, false, false, true, REBUILT
        false, 0, false, false, true, false, AWAITS_REBUILD
        true, 0, true, true, true, true, FORCED
        true, 1, true, true, false, true, REBUILT
        """)
    void recordsGoOnlyOnceOthersHoldThem(
            boolean forced,
            int era,
            boolean here,
            boolean rebuilt,
            boolean needsRoom,
            boolean whole,
            LostDirectoryFate expected) {
        var rebuild = Optional.of(
                new LostDirectoryFate.Rebuild(forced ? FORCED_EPOCH : 7, here, rebuilt, needsRoom, () -> whole));

        assertThat(LostDirectoryFate.of(false, era, rebuild)).isEqualTo(expected);
        assertThat(LostDirectoryFate.of(true, era, rebuild).deletes).isFalse();
        assertThat(LostDirectoryFate.of(false, era, Optional.empty()).deletes).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"17, 17, false", "17-cut-1800000000000, 17, true", "Ab-12_xyz, 0, false"})
    void aNameTellsThePartitionAndTheReplica(String label, long replicaId, boolean cut) throws Exception {
        LostDirectory lost = setAside(label);

        assertThat(List.of(lost.topic, lost.partition, lost.replicaId, lost.isCutTail, lost.era))
                .containsExactly("my-1.orders", 3, replicaId, cut, 1);
    }

    @Test
    void aDirectoryThatVarveDidNotNameIsLeftAlone() throws Exception {
        Path own = SimulatedDisk.ROOT.resolve("mine.lost");
        disk.createDirectory(own);
        disk.createDirectory(own.resolve("orders-0"));

        assertThat(LostDirectory.in(files, own)).isEmpty();
    }

    @Test
    void eachSegmentGoesWhenItExpiresOrTheLogStartPassesIt() throws Exception {
        LostDirectory lost = setAside("17");
        long segment = lost.bytes() / 3;
        RetentionPolicy hour = RetentionPolicy.of(3_600_000, -1, 0.1);

        assertThat(lost.applyRetention(hour, 1, 3_599_999)).isTrue();
        assertThat(lost.applyRetention(
                        hour.with(new GroupHold(List.of("billing"), Map.of()), BudgetConsent.NONE), 0, Long.MAX_VALUE))
                .isTrue();
        assertThat(lost.bytes()).isEqualTo(3 * segment);
        assertThat(lost.applyRetention(hour, 0, 3_600_000)).isTrue();
        assertThat(disk.list(lost.path())).noneMatch(name -> name.startsWith("00000000000000000000"));
        assertThat(lost.applyRetention(RetentionPolicy.KEEP_ALL, 5, Long.MAX_VALUE))
                .isTrue();
        assertThat(lost.bytes()).isEqualTo(segment);
        assertThat(lost.applyRetention(RetentionPolicy.KEEP_ALL, 6, 0)).isFalse();
    }

    /** Three segments of two records, written a second apart. */
    private LostDirectory setAside(String label) throws Exception {
        LogDirectory directory = new LogDirectory(files, SimulatedDisk.ROOT.resolve("my-1.orders-3"));
        try (Log log = Log.create(directory, LogConfig.DEFAULTS)) {
            for (long second = 0; second < 3; second++) {
                long nowMs = 1000 * second;
                disk.clock = () -> nowMs;
                log.roll(RollReason.SIZE);
                log.appendProduced(Batch.first(Batches.of("a", "b")), 0, nowMs);
            }
        }
        directory.writeEpochs(List.of(new LogDirectory.EpochStart(0, 0), new LogDirectory.EpochStart(FORCED_EPOCH, 2)));
        return LostDirectory.in(files, directory.setAside(label)).get(0);
    }
}
