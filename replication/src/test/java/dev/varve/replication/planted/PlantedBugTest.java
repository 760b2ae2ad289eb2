package dev.varve.replication.planted;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

/** Keeps {@code planted-bugs.txt} in step with the code, in the commit that changes the code. */
class PlantedBugTest {
    @Test
    void everyEditStillApplies() throws IOException {
        assertThat(PlantedBug.all())
                .isNotEmpty()
                .allSatisfy(bug -> assertThat(bug.apply()).isNotEqualTo(Files.readString(bug.source())));
    }
}
