package dev.varve.replication.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.varve.proto.journal.JournalEvent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JournalTest {
    @TempDir
    Path directory;

    @Test
    void ofTwoWritersWithTheSameSequenceNumberOnlyTheFirstGetsThrough() throws Exception {
        try (SoloPartition partition = new SoloPartition(directory)) {
            CompletableFuture<Void> fresh = partition.journal.write("controller", List.of(event(1, "fresh")));
            CompletableFuture<Void> stale = partition.journal.write("controller", List.of(event(1, "stale")));

            fresh.join();
            assertThatThrownBy(stale::join).hasMessageContaining("another writer has taken over");
            assertThatThrownBy(partition.journal.write("controller", List.of(event(3, "gap")))::join)
                    .hasMessageContaining("the next is 2");
            assertThat(partition.journal.read("controller", 0, 9, 9).join()).containsExactly(event(1, "fresh"));
        }
    }

    @Test
    void aDeletionMovesTheLogStartAndSequenceNumbersGoOnAfterARestart() throws Exception {
        try (SoloPartition partition = new SoloPartition(directory)) {
            for (int sequenceNr = 1; sequenceNr <= 6; sequenceNr++) {
                partition
                        .journal
                        .write("controller", List.of(event(sequenceNr, "x".repeat(400_000))))
                        .join();
            }

            partition.journal.deleteTo("controller", 4).join();
            await().until(() -> partition.replica.status().logStart() == 4);
            await().until(() -> !Files.exists(directory.resolve("journal-0/00000000000000000000.log")));
            partition.journal.deleteTo("controller", Long.MAX_VALUE).join();
        }

        try (SoloPartition partition = new SoloPartition(directory)) {
            assertThat(partition.journal.read("controller", 0, 9, 9).join()).isEmpty();
            assertThat(partition.journal.highestSequenceNr("controller").join()).isEqualTo(6);
        }
    }

    @Test
    void aReadThatTheDiskFailsIsTriedAgain() throws Exception {
        try (SoloPartition partition = new SoloPartition(directory)) {
            partition.readsToFail.set(2);
            partition.journal.write("controller", List.of(event(1, "only"))).join();

            assertThat(partition.journal.read("controller", 0, 9, 9).join()).containsExactly(event(1, "only"));
            assertThat(partition.readsToFail).hasValue(0);
        }
    }

    private static JournalEvent event(long sequenceNr, String writer) {
        return JournalEvent.newBuilder()
                .setSequenceNr(sequenceNr)
                .setWriterId(writer)
                .build();
    }
}
