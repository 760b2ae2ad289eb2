package dev.varve.storage.retention;

import static dev.varve.storage.retention.SaturatingTime.NEVER;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SaturatingTimeTest {
    /** A copied record that is stamped 0 can get a negative arrival time on a node whose clock is behind. */
    @Test
    void anEndlessDurationNeverEndsWheneverItBegins() {
        assertThat(LongStream.of(-30_000, 0, 1).map(atMs -> SaturatingTime.plus(atMs, NEVER)))
                .containsOnly(NEVER);
        assertThat(SaturatingTime.plus(-30_000, 40_000)).isEqualTo(10_000);
    }
}
