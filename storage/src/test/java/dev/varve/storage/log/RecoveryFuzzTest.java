package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.disk.DamageException;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.recovery.RecoveryHints;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.Fuzzing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** However its files are damaged, a log refuses to open, or gives for each synced offset its own record or an error. */
public class RecoveryFuzzTest extends LogFixture {
    private static final int SYNCED = 70;
    private static final int EDIT_BYTES = 5;
    private static final int MAX_EDITS = 8;

    /** Each edit is a file, a kind of damage, a place and a value. */
    public static void fuzzerTestOneInput(byte[] input) throws Exception {
        RecoveryFuzzTest fixture = new RecoveryFuzzTest();
        fixture.createLog();
        fixture.fill(SYNCED);
        fixture.log.checkpoint().runHere();
        fixture.fill(5);
        NavigableMap<Long, String> written = fixture.values();
        fixture.disk.killProcess();
        for (ByteBuffer edits = ByteBuffer.wrap(input, 0, Math.min(input.length, MAX_EDITS * EDIT_BYTES));
                edits.remaining() >= EDIT_BYTES; ) {
            fixture.damage(edits.get() & 0xff, edits.get() & 0xff, edits.getChar(), edits.get());
        }
        fixture.check(written);
    }

    private void damage(int which, int kind, int place, byte value) throws IOException {
        List<String> names = disk.list(PATH);
        Path path = PATH.resolve(names.get(which % names.size()));
        if (kind % 8 == 0) {
            disk.delete(path);
            return;
        }
        try (DiskFile file = disk.open(path)) {
            long at = place % (file.size() + 1);
            byte[] run = new byte[kind % 8 == 2 ? 1 + kind : 1];
            Arrays.fill(run, value);
            if (kind % 8 == 1) {
                file.truncate(at);
            } else {
                file.write(ByteBuffer.wrap(run), at);
            }
        }
    }

    private void check(NavigableMap<Long, String> written) throws IOException {
        try {
            log = Log.open(
                    directory(),
                    config,
                    new RecoveryHints(0, SYNCED, (offset, epoch) -> epoch == 0, RecoveryHints.Tail.MAY_BE_TORN),
                    nowMs);
        } catch (IOException refused) {
            assertThat(refused).hasMessageContaining(PATH.toString());
            return;
        }
        assertThat(log.firstOffset()).isZero();
        assertThat(log.endOffset()).isBetween((long) SYNCED, (long) written.size());
        for (long offset = 0; offset < log.endOffset(); offset++) {
            try {
                assertThat(Batches.values(
                                log.read(offset, log.endOffset(), 1).run().copy()))
                        .isEqualTo(Map.of(offset, written.get(offset)));
            } catch (DamageException named) {
                assertThat(named).hasMessageContaining(".log");
            }
        }
    }

    @Test
    void noDamageIsMisread() throws Exception {
        RandomGenerator random = new SplittableRandom(1);
        List<byte[]> edits = IntStream.range(0, 300)
                .mapToObj(count -> {
                    byte[] script = new byte[EDIT_BYTES * (1 + count % 3)];
                    random.nextBytes(script);
                    return script;
                })
                .toList();
        Fuzzing.run("recovery", edits, 1500, RecoveryFuzzTest::fuzzerTestOneInput);
    }

    /** One run of bytes has hit the end of a batch, and the base offset of the last, which no checksum covers. */
    @Test
    void aLastBatchWhoseOffsetNothingConfirmsIsNotServed() throws Exception {
        fuzzerTestOneInput(HexFormat.of().parseHex("013d4709dd762a29863c7cba3a921b"));
    }

    @Test
    void syncedRecordsAreMissedThoughTheirSegmentAndTheCheckpointAreBothGone() throws Exception {
        fuzzerTestOneInput(HexFormat.of().parseHex("30303030303030303064646464c812cd30302e37643030302e3764303269"));
    }
}
