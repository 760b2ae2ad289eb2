package dev.varve.storage.wal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.ForwardingDisk;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.simulator.SimulatedDisk;
import dev.varve.storage.testing.TestSeed;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WriteAheadLogTest {
    private static final Path A = WalFixture.segment(0);
    private static final Path B = WalFixture.segment(1);
    private static final Path C = WalFixture.segment(2);

    private final WalFixture log = WalFixture.inUse(1, A, B, C);

    WriteAheadLogTest() throws IOException {}

    private void write(Path segment, String text) throws IOException {
        assertThat(log.append(segment, text)).isTrue();
        log.runTasks();
    }

    @Test
    void writesToManySegmentsShareOneFrameAndOutliveTheirPages() throws IOException {
        for (Path segment : List.of(A, B, C)) {
            log.append(segment, "to " + segment);
        }
        log.runTasks();
        assertThat(log.frames).isEqualTo(1);

        log.loseAllUnsynced();
        assertThat(log.read(B)).isEmpty();
        log.open();

        assertThat(log.read(B)).isEqualTo("to " + B);
        assertThat(log.acknowledged).hasSize(3);
        log.assertNothingIsLost();
        assertThat(log.damaged).isFalse();
        assertThat(log.disk.exists(WalFixture.LOG)).isFalse();
    }

    @Test
    void aToolSeesWhatAReplayWillWriteAndChangesNothing() throws IOException {
        write(A, "synced, ");
        log.runTimers();
        log.upkeepIsSlow = true;
        write(A, "logged, ");
        write(B, "another");
        write(A, "and logged again");
        log.loseAllUnsynced();

        Disk seen = unreplayed().over(log.disk, "orders-0");

        assertThat(UTF_8.decode(seen.readAll(A)).toString()).isEqualTo("synced, logged, and logged again");
        assertThat(seen.size(A)).isEqualTo(log.acknowledged.get(A).length());
        try (DiskFile file = seen.open(A)) {
            ByteBuffer part = ByteBuffer.allocate(15);
            file.read(part, 4);
            assertThat(UTF_8.decode(part.flip()).toString()).isEqualTo("ed, logged, and");
            assertThatThrownBy(() -> file.read(part.clear(), 20)).isInstanceOf(EOFException.class);
        }
        assertThat(log.read(A)).isEqualTo("synced, ");
    }

    @Test
    void aToolDoesNotBringBackWhatARunningNodeCutsWhileItReads() throws IOException {
        write(A, "truncated");
        Disk racing = new ForwardingDisk(log.disk) {
            @Override
            public DiskFile open(Path file) throws IOException {
                if (file.equals(A)) {
                    log.handle(A).truncate(0);
                }
                return super.open(file);
            }
        };

        UnreplayedWrites writes = UnreplayedWrites.read(racing, SimulatedDisk.ROOT, log.storedId(), WalFixture.TINY);

        assertThat(writes.over(log.disk, "orders-0").size(A)).isZero();
    }

    private UnreplayedWrites unreplayed() throws IOException {
        return UnreplayedWrites.read(log.disk, SimulatedDisk.ROOT, log.storedId(), WalFixture.TINY);
    }

    @Test
    void aPowerCutAtAnyStepOfItsLifeLosesNothingAcknowledged() throws IOException {
        boolean finished = false;
        for (int step = 0; !finished; step++) {
            WalFixture run = new WalFixture(TestSeed.get() + step, WalFixture.TINY);
            for (Path segment : List.of(A, B, C)) {
                run.create(segment);
            }
            run.disk.crashAfter(step);
            try {
                for (int round = 0; round < 30; round++) {
                    run.append(A, "a".repeat(30 * round));
                    run.append(round % 2 == 0 ? B : C, "round " + round);
                    run.runTasks();
                }
                assertThat(run.disk.size(WalFixture.LOG))
                        .as("the ring has grown")
                        .isEqualTo(WalFixture.TINY.maxBytes());
                run.wal.close();
                finished = true;
            } catch (SimulatedDisk.Crash crash) {
                // The power goes.
            }
            run.disk.cutPower();
            run.open();
            run.assertNothingIsLost();
        }
    }

    @Test
    void aPowerCutAtAnyStepOfItsReplayLosesNothingEither() throws IOException {
        boolean finished = false;
        for (int step = 0; !finished; step++) {
            WalFixture run = WalFixture.inUse(TestSeed.get() + step, A, B, C);
            for (Path segment : List.of(A, B, C)) {
                run.append(segment, "x".repeat(250));
            }
            run.runTasks();
            run.loseAllUnsynced();
            assertThat(run.read(A)).isEmpty();

            run.disk.crashAfter(step);
            try {
                run.open();
                finished = true;
            } catch (SimulatedDisk.Crash crash) {
                // The power goes again.
            }
            run.loseAllUnsynced();
            run.open();
            run.assertNothingIsLost();
            assertThat(run.damaged).isFalse();
        }
    }

    @Test
    void aReplayLeavesTheTimeOfTheWriteAndNotItsOwn() throws IOException {
        log.nowMs = 5000;
        write(A, "early");
        log.loseAllUnsynced();
        log.disk.setModifiedMs(A, 0);
        log.nowMs = 99_000;

        log.open();

        assertThat(log.disk.modifiedMs(A)).isEqualTo(5000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"truncate", "create", "delete", "replace", "rename", "rename the directory"})
    void whatIsRemovedFromAFileLeavesTheLogFirst(String change) throws IOException {
        log.append(B, "kept");
        write(A, "secret");
        assertThat(log.read(WalFixture.LOG)).contains("secret");

        Disk disk = log.files.disk();
        switch (change) {
            case "truncate" -> log.handle(A).truncate(5);
            case "create" -> disk.create(A).close();
            case "delete" -> disk.delete(A);
            case "replace" -> disk.replace(A, ByteBuffer.allocate(1));
            case "rename" -> disk.rename(A, A.resolveSibling("0.log.deleted"));
            default -> disk.rename(A.getParent(), SimulatedDisk.ROOT.resolve("orders-0.lost"));
        }

        log.loseAllUnsynced();
        assertThat(log.read(WalFixture.LOG)).doesNotContain("secret");
        assertThat(log.read(B)).isEqualTo("kept");
    }

    @Test
    void undoingAFailedAppendDoesNotWaitForTheDisk() throws IOException {
        write(A, "logged");
        log.disk.failSyncs(true);

        log.handle(A).truncate("logged".length());

        assertThat(log.read(WalFixture.LOG)).contains("logged");
    }

    @Test
    void aQuietLogEmptiesItself() throws IOException {
        write(A, "secret");

        log.runTimers();

        log.loseAllUnsynced();
        assertThat(log.read(WalFixture.LOG)).matches("\\x00+");
        assertThat(log.read(A)).isEqualTo("secret");
    }

    @Test
    void aSegmentWhoseFsyncFailedIsWrittenAgainBeforeItsFramesGo() throws IOException {
        write(A, "acknowledged");
        log.disk.failSyncs(true);
        log.runTimers();
        assertThat(log.failures).isNotEmpty();
        log.disk.failSyncs(false);

        log.runTimers();

        log.loseAllUnsynced();
        assertThat(log.read(WalFixture.LOG)).doesNotContain("acknowledged");
        assertThat(log.read(A)).isEqualTo("acknowledged");
    }

    @Test
    void aFrameWhoseFsyncFailedAcknowledgesNothing() throws IOException {
        log.disk.failSyncs(true);

        write(B, "unsafe");

        assertThat(log.acknowledged).doesNotContainKey(B);
    }

    @Test
    void aFullRingHandsWritesBack() throws IOException {
        log.upkeepIsSlow = true;
        int before = log.handedBack;
        for (int i = 0; i < 12; i++) {
            log.append(A, "y".repeat(900));
        }
        log.runTasks();

        assertThat(log.handedBack).isGreaterThan(before);
        assertThat(log.disk.size(WalFixture.LOG)).isEqualTo(WalFixture.TINY.initialBytes());
        log.loseAllUnsynced();
        log.open();
        assertThat(log.read(A)).hasSize(12 * 900);
    }

    @ParameterizedTest
    @ValueSource(strings = {"a flipped bit", "a lost file", "a cut file"})
    void damageIsReported(String damage) throws IOException {
        write(A, "acknowledged");
        log.loseAllUnsynced();
        switch (damage) {
            case "a flipped bit" -> log.disk.rot(WalFixture.LOG, 50, 1);
            case "a lost file" -> log.disk.lose(WalFixture.LOG);
            default -> log.disk.create(WalFixture.LOG).close();
        }

        log.open();

        assertThat(log.damaged).isTrue();
    }

    @Test
    void aFrameThatIsMissingIsReportedAndTheOthersAreReplayed() throws IOException {
        for (Path segment : List.of(A, B, A)) {
            write(segment, "to make the ring grow");
        }
        log.runTimers();
        for (Path segment : List.of(A, B, C)) {
            write(segment, "acknowledged");
        }
        log.loseAllUnsynced();
        try (DiskFile file = log.disk.open(WalFixture.LOG)) {
            file.write(ByteBuffer.allocate(1024), 1024);
        }

        log.open();

        assertThat(log.damaged).isTrue();
        assertThat(log.read(C)).isEqualTo("acknowledged");
    }

    @Test
    void aRecordThatLooksLikeAFrameIsNotReplayed() throws IOException {
        log.loseAllUnsynced();
        var entry = new WalFrame.Entry("orders-1/0.log", 0, ByteBuffer.allocate(9));
        try (DiskFile file = log.disk.open(WalFixture.LOG)) {
            file.write(new WalFrame(log.storedId() + 1, 0, 0, List.of(entry)).encode(1024), 1024);
        }

        log.open();

        assertThat(log.read(B)).isEmpty();
    }

    @Test
    void aCleanStopLeavesWholeSegmentsAndNoLog() throws IOException {
        write(A, "acknowledged");

        log.wal.close();

        assertThat(log.disk.exists(WalFixture.LOG)).isFalse();
        assertThat(log.storedId()).isEqualTo(WriteAheadLog.NO_ID);
        log.loseAllUnsynced();
        assertThat(log.read(A)).isEqualTo("acknowledged");
    }

    @Test
    void oneBusyFileAndLargeWritesAreSyncedInPlace() throws IOException {
        WalFixture real = new WalFixture(1, WalLimits.DEFAULTS);
        real.create(A);
        real.create(B);
        for (int i = 0; i < 3; i++) {
            assertThat(real.append(A, "alone")).isFalse();
            real.runTasks();
        }
        assertThat(real.disk.exists(WalFixture.LOG)).isFalse();

        real.append(B, "beside it");
        real.runTasks();

        assertThat(real.append(A, "shared")).isTrue();
        assertThat(real.append(B, "z".repeat(WalLimits.DEFAULTS.maxRangeBytes() + 1)))
                .isFalse();
        real.nowMs += WalLimits.DEFAULTS.shareWithinMs();
        assertThat(real.append(A, "later")).isFalse();
    }

    @Test
    void topicsThatDeleteSoonStayOutOfIt() {
        assertThat(WalLimits.DEFAULTS.outlasts(RetentionPolicy.of(59_999, RetentionPolicy.NO_LIMIT, 0.1)))
                .isTrue();
        assertThat(WalLimits.DEFAULTS.outlasts(RetentionPolicy.of(RetentionPolicy.NO_LIMIT, 16 << 20, 0.1)))
                .isTrue();
        assertThat(WalLimits.DEFAULTS.outlasts(RetentionPolicy.of(60_000, 64 << 20, 0.1)))
                .isFalse();
        assertThat(WalLimits.DEFAULTS.outlasts(RetentionPolicy.KEEP_ALL)).isFalse();
    }
}
