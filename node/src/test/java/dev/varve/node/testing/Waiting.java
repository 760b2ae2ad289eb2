package dev.varve.node.testing;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** How tests wait. The timeout only ends a test that hangs, and says nothing about speed. */
public final class Waiting {
    public static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("varve.patience.seconds", 120));

    private Waiting() {}

    /** Polls a condition until it holds or the timeout passes. */
    public static ConditionFactory eventually() {
        return Awaitility.await()
                .atMost(TIMEOUT)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .pollInSameThread()
                // Or it would fail on an exception in a thread of another test that is running.
                .dontCatchUncaughtExceptions();
    }
}
