package dev.varve.storage.standalone;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordLogTest {
    @TempDir
    Path parent;

    private long nowMs = 1_000_000;

    private RecordLog open(Limits limits) throws IOException {
        return RecordLog.open(parent.resolve("log"), limits, () -> nowMs);
    }

    private static List<String> values(List<RecordLog.Entry> entries) {
        return entries.stream()
                .map(entry -> UTF_8.decode(entry.value()).toString())
                .toList();
    }

    @Test
    void recordsAreFoundByOffsetAndTimeAfterAReopening() throws IOException {
        try (RecordLog log = open(Limits.NONE.withSegmentBytes(1024))) {
            for (int i = 0; i < 100; i++, nowMs += 10) {
                assertThat(log.append(null, ("v" + i).getBytes(UTF_8))).isEqualTo(i);
            }
        }
        try (RecordLog log = open(Limits.NONE)) {
            assertThat(values(log.read(12, 3))).containsExactly("v12", "v13", "v14");
            assertThat(log.read(0, 1000)).hasSize(100);
            assertThat(log.read(100, 1)).isEmpty();
            assertThat(log.offsetAt(1_000_495)).hasValue(50);
            assertThat(log.offsetAt(nowMs)).isEmpty();
        }
    }

    @Test
    void retentionDeletesWhenItSaidAndTheLogStartLasts() throws IOException {
        Limits limits = Limits.NONE.withRetentionMs(10_000);
        try (RecordLog log = open(limits)) {
            log.append(null, "old".getBytes(UTF_8));
            long writtenMs = nowMs;
            while (log.startOffset() == 0) {
                long nextMs = log.applyRetention();
                nowMs = log.startOffset() == 0 ? nextMs : nowMs;
            }
            assertThat(nowMs - writtenMs).isEqualTo(10_000);
            assertThat(parent.resolve("log/00000000000000000000.log")).doesNotExist();
            log.append(null, "new".getBytes(UTF_8));
        }
        try (RecordLog log = open(limits)) {
            assertThat(values(log.read(log.startOffset(), 10))).containsExactly("new");
            assertThatThrownBy(() -> log.read(0, 1)).hasMessageContaining("starts at offset 1");
        }
    }

    @Test
    void aSizeLimitHoldsForASegmentFromBeforeIt() throws IOException {
        try (RecordLog log = open(Limits.NONE)) {
            for (int i = 0; i < 500; i++) {
                log.append(null, new byte[1000]);
            }
        }
        Limits limits = Limits.NONE.withRetentionBytes(100_000);
        try (RecordLog log = open(limits)) {
            log.applyRetention();
        }

        try (RecordLog log = open(limits);
                Stream<Path> files = Files.list(parent.resolve("log"))) {
            assertThat(files.filter(file -> file.toString().endsWith(".log"))
                            .mapToLong(file -> file.toFile().length())
                            .sum())
                    .isBetween(90_000L, 100_000L);
            assertThat(log.read(log.startOffset(), 500)).hasSize((int) (500 - log.startOffset()));
        }
    }

    @Test
    void aSizeLimitKeepsTheNewestRecordsWhileTheLogGrows() throws IOException {
        try (RecordLog log = open(Limits.NONE.withRetentionBytes(100_000).withRetentionMs(60_000))) {
            for (int i = 0; i < 300; i++) {
                log.append(null, new byte[930]); // A batch of 1,000 bytes.
                log.applyRetention();

                assertThat(log.endOffset() - log.startOffset()).isBetween(Math.min(log.endOffset(), 90L), 100L);
            }
        }
        assertThatThrownBy(() -> Limits.NONE.withRetentionBytes(-2)).hasMessageContaining("0 or more, or -1");
    }

    @Test
    void aTornTailIsCutAndASecondWriterOrAForeignDirectoryIsRefused() throws IOException {
        try (RecordLog log = open(Limits.NONE)) {
            log.append(null, "whole".getBytes(UTF_8));
            assertThatThrownBy(() -> open(Limits.NONE)).hasMessageContaining("is locked");
        }
        Files.write(parent.resolve("log/00000000000000000000.log"), new byte[] {0, 0, 0}, StandardOpenOption.APPEND);
        try (RecordLog log = open(Limits.NONE)) {
            assertThat(values(log.read(0, 10))).containsExactly("whole");
        }

        Path letter =
                Files.writeString(Files.createDirectory(parent.resolve("mail")).resolve("letter"), "dear");
        assertThatThrownBy(() -> RecordLog.open(letter.getParent(), Limits.NONE, () -> 0))
                .hasMessageContaining("neither empty nor");
        assertThat(letter).hasContent("dear");
    }
}
