package dev.varve.node.limit;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LimitTest {
    private long nanos;
    private final LimitMonitor monitor = new LimitMonitor(() -> nanos);

    @Test
    void aLimitIsShownUntilAMinuteAfterItWasLastReached() {
        Limit limit = monitor.named("connections");
        assertThat(limit.recentEffect()).isEmpty();

        limit.reached("first");
        nanos += Limit.SHOWN_NANOS - 1;
        monitor.named("connections").reached("second");
        nanos += Limit.SHOWN_NANOS - 1;
        assertThat(limit.recentEffect()).contains("second");

        nanos++;
        assertThat(limit.recentEffect()).isEmpty();
    }

    @Test
    void aUsersTextStaysOnOneLine() {
        monitor.named("groups").reached("the group a\nb is refused");

        assertThat(monitor.all().get(0).recentEffect().orElseThrow()).hasLineCount(1);
    }
}
