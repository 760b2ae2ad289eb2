package dev.varve.node.quota;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metadata.QuotaType;
import dev.varve.proto.metadata.ClientQuota;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Charges one connection's requests to its client's quotas, and says for how long the node must not read from it. The
 * response carries the same time, so a client that waits by itself does not wait twice (KIP-219). Only the connection's
 * event loop uses it.
 */
public final class ClientThrottle {

    /** Well below clients' request timeouts. A longer debt is collected by {@link #owesMoreThanAPause}. */
    public static final int MAX_DELAY_MS = 10_000;

    private static final long MAX_DELAY_NANOS = MILLISECONDS.toNanos(MAX_DELAY_MS);

    /** A consumer gets its quota in small parts, and not as one burst and a long silence. */
    private static final double FETCH_SECONDS = 0.25;

    private record Quota(ClientAccount account, double perSecond) {}

    private record Client(
            String user, String clientId, QuotaImage image, ClientAccount usage, Map<QuotaType, Quota> quotas) {}

    private final ClientAccounts accounts;
    private @Nullable Client client;
    private boolean paused;
    private long pausedUntilNanos;

    private int nestedSteps;
    private long stepBeganNanos;
    private long unchargedNanos;

    public ClientThrottle(ClientAccounts accounts) {
        this.accounts = accounts;
    }

    /** Says whose request begins. Until the first call nothing is charged, so a login is free. */
    public void identify(String user, String clientId) {
        Client known = client;
        if (known == null || !known.clientId().equals(clientId)) {
            unchargedNanos = known == null ? 0 : unchargedNanos;
            client = resolve(user, clientId, accounts.quotas.get());
        }
    }

    /** A quota may have changed, and an account may have been closed while a request waited. */
    private @Nullable Client currentClient() {
        Client known = client;
        QuotaImage image = accounts.quotas.get();
        if (known != null && !isStillValid(known, image)) {
            client = resolve(known.user(), known.clientId(), image);
        }
        return client;
    }

    @SuppressWarnings("ReferenceEquality") // An image is replaced when a quota changes.
    private boolean isStillValid(Client known, QuotaImage image) {
        boolean valid = known.image() == image && known.usage().touch(stepBeganNanos);
        for (Quota quota : known.quotas().values()) {
            valid &= quota.account().touch(stepBeganNanos);
        }
        return valid;
    }

    private Client resolve(String user, String clientId, QuotaImage image) {
        Map<QuotaType, Quota> quotas = new EnumMap<>(QuotaType.class);
        for (QuotaType type : QuotaType.values()) {
            image.find(type, user, clientId)
                    .ifPresent(quota -> quotas.put(
                            type,
                            new Quota(
                                    accountOf(quota, user, clientId),
                                    type.unitsPerSecond(quota.getValuesOrThrow(type.key())))));
        }
        return new Client(user, clientId, image, accounts.ofChosenId(user, clientId, false), quotas);
    }

    /** As in Kafka, clients share a quota if they agree in the parts that its entity has. */
    private ClientAccount accountOf(ClientQuota quota, String user, String clientId) {
        return quota.hasClientId() && !quota.getClientId().hasName()
                ? accounts.ofChosenId(user, clientId, !quota.hasUser())
                : accounts.ofNamed(
                        new ClientAccount.Key(quota.hasUser() ? user : null, quota.hasClientId() ? clientId : null),
                        user);
    }

    /** Counts bytes or nanoseconds, and pauses the connection while its quota is in debt. */
    public void charge(QuotaType type, long amount) {
        Client known = currentClient();
        if (known == null) {
            return;
        }
        known.usage().count(type, amount);
        Quota quota = known.quotas().get(type);
        if (quota == null) {
            return;
        }
        long nowNanos = accounts.nanoClock.getAsLong();
        TokenBucket bucket = quota.account().bucket(type);
        long delayNanos = Math.min(MAX_DELAY_NANOS, bucket.take((double) amount, quota.perSecond(), nowNanos));
        if (type == QuotaType.REQUEST) {
            // A pause of the collector counts as the time of the request that it strikes.
            bucket.limitDebt(2 * MAX_DELAY_NANOS);
        }
        long addedNanos = delayNanos - (paused ? Math.max(0, pausedUntilNanos - nowNanos) : 0);
        if (addedNanos > 0) {
            paused = true;
            pausedUntilNanos = nowNanos + delayNanos;
            known.usage().countDelay(type, addedNanos, nowNanos);
            accounts.countDelay(type, addedNanos);
        }
    }

    /**
     * Whether the debt exceeds the longest pause. While it does, the client must get no more, or it could pass its
     * quota with many connections, or with a new one for each request.
     */
    public boolean owesMoreThanAPause(QuotaType type) {
        Quota quota = quotaOf(type);
        if (quota == null) {
            return false;
        }
        long debtNanos = quota.account().bucket(type).take(0, quota.perSecond(), accounts.nanoClock.getAsLong());
        return NANOSECONDS.toMillis(debtNanos) > MAX_DELAY_MS;
    }

    /** The most that one Fetch may return, except for its first batch. With 0 it returns nothing. */
    public int fetchBytes() {
        Quota quota = quotaOf(QuotaType.FETCH);
        if (quota == null) {
            return Integer.MAX_VALUE;
        }
        return owesMoreThanAPause(QuotaType.FETCH) ? 0 : (int) Math.max(1, quota.perSecond() * FETCH_SECONDS);
    }

    private @Nullable Quota quotaOf(QuotaType type) {
        Client known = currentClient();
        return known == null ? null : known.quotas().get(type);
    }

    /** What is left of the pause, rounded up. */
    public int pauseMs() {
        long leftNanos = paused ? pausedUntilNanos - accounts.nanoClock.getAsLong() : 0;
        paused = leftNanos > 0;
        return paused ? (int) NANOSECONDS.toMillis(leftNanos) + 1 : 0;
    }

    /** The event loop begins to work for this connection. Steps may nest. */
    public void beginStep() {
        if (nestedSteps++ == 0) {
            stepBeganNanos = accounts.nanoClock.getAsLong();
        }
    }

    public void endStep() {
        if (--nestedSteps == 0) {
            unchargedNanos += accounts.nanoClock.getAsLong() - stepBeganNanos;
        }
    }

    /** Charges the time of the steps so far. Call it before a response is encoded, which must carry the pause. */
    public void chargeTime() {
        if (nestedSteps > 0) {
            long nowNanos = accounts.nanoClock.getAsLong();
            unchargedNanos += nowNanos - stepBeganNanos;
            stepBeganNanos = nowNanos;
        }
        charge(QuotaType.REQUEST, unchargedNanos);
        unchargedNanos = 0;
    }
}
