package dev.varve.node.limit;

import static java.util.concurrent.TimeUnit.MINUTES;

import dev.varve.node.util.Text;
import dev.varve.replication.RateLimitedLogger;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records when one of a node's limits, such as its number of connections, was last reached. Thread-safe. */
public final class Limit {
    /** A limit is shown as reached for this long after a refusal: enough for an operator or a scrape to see it. */
    static final long SHOWN_NANOS = MINUTES.toNanos(1);

    private static final Logger LOG = LoggerFactory.getLogger(Limit.class);

    private final String name;
    private final LongSupplier nanoClock;
    private final RateLimitedLogger log;
    private @Nullable String effect;
    private long reachedAtNanos;

    Limit(String name, LongSupplier nanoClock) {
        this.name = name;
        this.nanoClock = nanoClock;
        this.log = new RateLimitedLogger(
                LOG, RateLimitedLogger.Policy.ONCE_A_MINUTE, () -> nanoClock.getAsLong() / 1_000_000);
    }

    public String name() {
        return name;
    }

    /**
     * Call this whenever the limit refuses, delays or evicts something. It logs at most a line a minute.
     *
     * @param effect says what is used up and who is affected, as in "1,000 connections are open, so new ones are closed"
     */
    public synchronized void reached(String effect) {
        reachedAtNanos = nanoClock.getAsLong();
        log.warn("the limit '" + name + "' is reached: " + effect);
        this.effect = effect;
    }

    /** The latest effect, if the limit was reached within the last minute. */
    public synchronized Optional<String> recentEffect() {
        return Optional.ofNullable(effect)
                .filter(text -> nanoClock.getAsLong() - reachedAtNanos < SHOWN_NANOS)
                .map(Text::oneLine);
    }
}
