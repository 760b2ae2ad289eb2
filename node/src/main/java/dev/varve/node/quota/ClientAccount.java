package dev.varve.node.quota;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.metadata.QuotaType;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The buckets that the clients of one key share, and the counts of those that go by that key. Thread-safe. */
final class ClientAccount {

    static final long IDLE_NANOS = MINUTES.toNanos(1);

    private static final double SMOOTHING_SECONDS = 5;

    /** A part is null where a quota is shared by all users, or by all of a user's client ids. */
    record Key(@Nullable String user, @Nullable String clientId) {}

    private static final class Meter {
        final TokenBucket bucket = new TokenBucket();
        long total;
        long totalAtSample;
        double perSecond;
        long throttledAtNanos;
        boolean throttled;
    }

    final Key key;

    /** The user whose share of the table it takes. */
    final String owner;

    private final List<Meter> meters =
            Stream.of(QuotaType.values()).map(type -> new Meter()).toList();
    private long throttledNanos;
    private volatile long usedAtNanos;
    private volatile boolean closed;

    ClientAccount(Key key, String owner, long nowNanos) {
        this.key = key;
        this.owner = owner;
        usedAtNanos = nowNanos;
    }

    TokenBucket bucket(QuotaType type) {
        return meterOf(type).bucket;
    }

    /** Returns false if the account has left the table, so that the caller must look it up again. */
    boolean touch(long nowNanos) {
        usedAtNanos = nowNanos;
        return !closed;
    }

    synchronized void count(QuotaType type, long amount) {
        meterOf(type).total += amount;
    }

    synchronized void countDelay(QuotaType type, long nanos, long nowNanos) {
        throttledNanos += nanos;
        meterOf(type).throttled = true;
        meterOf(type).throttledAtNanos = nowNanos;
    }

    synchronized void sample(double elapsedSeconds, long nowNanos) {
        for (Meter meter : meters) {
            double latest = (double) (meter.total - meter.totalAtSample) / elapsedSeconds;
            meter.perSecond += (latest - meter.perSecond) * Math.min(1, elapsedSeconds / SMOOTHING_SECONDS);
            meter.totalAtSample = meter.total;
            meter.throttled &= nowNanos - meter.throttledAtNanos < IDLE_NANOS;
        }
    }

    /** One in debt stays, or its clients could shed the debt by pausing. */
    boolean closeIfIdle(long nowNanos) {
        closed = nowNanos - usedAtNanos >= IDLE_NANOS
                && meters.stream().noneMatch(meter -> meter.bucket.isInDebt(nowNanos));
        return closed;
    }

    /** Empty if it only holds buckets. */
    synchronized Optional<ClientUsage> usage() {
        if (key.user() == null || meters.stream().allMatch(meter -> meter.total == 0)) {
            return Optional.empty();
        }
        List<QuotaType> types = List.of(QuotaType.values());
        return Optional.of(new ClientUsage(
                key.user(),
                key.clientId(),
                types.stream().collect(toMap(type -> type, type -> meterOf(type).total)),
                types.stream().collect(toMap(type -> type, type -> meterOf(type).perSecond)),
                throttledNanos,
                types.stream().filter(type -> meterOf(type).throttled).collect(toSet())));
    }

    @SuppressWarnings("EnumOrdinal") // It is not stored, and this is on the path of every request.
    private Meter meterOf(QuotaType type) {
        return meters.get(type.ordinal());
    }
}
