package dev.varve.storage.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.directory.LogDirectory;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.inspect.VerifyProblem;
import dev.varve.storage.retention.RetentionPolicy;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class VerificationTest extends LogFixture {
    @BeforeEach
    void writeThreeSegments() throws Exception {
        config = new LogConfig(1024, 1024, 200, 60_000, RetentionPolicy.KEEP_ALL);
        createLog(1);
        fill(22);
        log.checkpoint().runHere();
    }

    @Test
    void aWholeLogHasNoFindings() throws IOException {
        assertThat(verify())
                .isEqualTo(
                        new Verification.Result(3, 22, 22, Batches.readAll(log).remaining(), List.of()));
    }

    @Test
    void aFlippedBitAnywhereInAnyFileIsFoundInThatFile() throws IOException {
        for (String name : disk.list(PATH)) {
            Path file = PATH.resolve(name);
            for (int position = 0; position < disk.size(file); position++) {
                flipBit(file, position);
                assertThat(verify().findings())
                        .as("%s, byte %d", name, position)
                        .extracting(VerifyProblem::file)
                        .contains(file);
                flipBit(file, position);
            }
        }
    }

    @Test
    void namesTheBatchAndGoesOnToTheNextFault() throws IOException {
        Path second = file(SegmentFile.LOG, 1);
        flipBit(second, 112 + 80);
        flipBit(second, 5 * 112 + 80);

        assertThat(verify().findings())
                .containsExactly(
                        new VerifyProblem(second, 112, "the batch does not match its checksum"),
                        new VerifyProblem(second, 5 * 112, "the batch does not match its checksum"));
    }

    @Test
    void aMissingFileOrTailIsFound() throws IOException {
        for (String name : disk.list(PATH)) {
            if (name.matches(".*(log|index)")) {
                disk.rename(PATH.resolve(name), PATH.resolve("away"));
                assertThat(verify().findings()).as(name).isNotEmpty();
                disk.rename(PATH.resolve("away"), PATH.resolve(name));
            }
        }
        cut(file(SegmentFile.LOG, 2), 112);

        assertThat(verify().findings())
                .contains(new VerifyProblem(
                        file(SegmentFile.LOG, 2), 3 * 112, "it ends here, and 448 bytes were synced"));
    }

    private Verification.Result verify() throws IOException {
        try (StoredLog stored = new StoredLog(disk, PATH)) {
            return Verification.of(
                    stored,
                    new Verification.Context(0, false, () -> List.of(new LogDirectory.EpochStart(0, 0))),
                    done -> {});
        }
    }
}
