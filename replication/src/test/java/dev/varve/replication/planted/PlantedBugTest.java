package dev.varve.replication.planted;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Keeps the lists of planted bugs in step with the code, in the commit that changes the code. */
class PlantedBugTest {
    @Test
    void everyEditStillApplies() throws IOException {
        for (Path list : List.of(PlantedBug.FOR_TESTS, PlantedBug.FOR_CHAOS)) {
            assertThat(PlantedBug.in(list))
                    .isNotEmpty()
                    .allSatisfy(bug -> assertThat(bug.apply()).isNotEqualTo(Files.readString(bug.source())));
        }
    }
}
