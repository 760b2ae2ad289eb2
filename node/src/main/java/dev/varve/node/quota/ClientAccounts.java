package dev.varve.node.quota;

import static java.util.Comparator.comparingDouble;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.metadata.QuotaImage;
import dev.varve.node.metadata.QuotaType;
import dev.varve.node.util.Text;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The accounts of the clients that have used this node lately. Clients pick their own ids, so a user gets another account
 * only while it holds fewer than are still free. Its further ids share one. Thread-safe.
 */
public final class ClientAccounts {

    static final int MAX_ACCOUNTS = 10_000;

    /** Ids that differ only after this many characters count as one. */
    private static final int MAX_ID_CHARS = 256;

    private static final int LISTED_OF_EACH_TYPE = 10;
    private static final int LISTED_THROTTLED = 50;

    final Supplier<QuotaImage> quotas;
    final LongSupplier nanoClock;

    private final Limit limit;
    private final Map<ClientAccount.Key, ClientAccount> accounts = new ConcurrentHashMap<>();
    private final Map<String, Integer> countOfUser = new HashMap<>();
    private final Map<QuotaType, LongAdder> throttledNanos =
            Stream.of(QuotaType.values()).collect(toMap(type -> type, type -> new LongAdder()));
    private long sampledAtNanos;

    public ClientAccounts(Supplier<QuotaImage> quotas, LimitMonitor limits, LongSupplier nanoClock) {
        this.quotas = quotas;
        this.nanoClock = nanoClock;
        limit = limits.named("client_ids");
        sampledAtNanos = nanoClock.getAsLong();
    }

    /** The account of a user, or of a key that a quota names. Clients cannot make more of those. */
    ClientAccount ofNamed(ClientAccount.Key key, String user) {
        ClientAccount known = accounts.get(key);
        return known != null ? known : open(key, user);
    }

    /** The account of a client id that no quota names, for that user alone or for all. */
    ClientAccount ofChosenId(String user, String clientId, boolean ofAllUsers) {
        var key = new ClientAccount.Key(
                ofAllUsers ? null : user, clientId.substring(0, Math.min(clientId.length(), MAX_ID_CHARS)));
        ClientAccount known = accounts.get(key);
        return known != null ? known : openWithinShare(key, user);
    }

    private synchronized ClientAccount openWithinShare(ClientAccount.Key key, String user) {
        int held = countOfUser.getOrDefault(user, 0);
        if (held < MAX_ACCOUNTS - accounts.size()) {
            return open(key, user);
        }
        var shared = new ClientAccount.Key(user, null);
        limit.reached("the user %s has %d client ids, so its further ones share one quota"
                .formatted(Text.quote(user), accounts.containsKey(shared) ? held - 1 : held));
        return open(shared, user);
    }

    private synchronized ClientAccount open(ClientAccount.Key key, String user) {
        return accounts.computeIfAbsent(key, absent -> {
            countOfUser.merge(user, 1, Integer::sum);
            return new ClientAccount(key, user, nanoClock.getAsLong());
        });
    }

    void countDelay(QuotaType type, long nanos) {
        requireNonNull(throttledNanos.get(type)).add(nanos);
    }

    /** How long this type of quota has paused connections, in all. */
    public long throttledNanos(QuotaType type) {
        return requireNonNull(throttledNanos.get(type)).sum();
    }

    /** Updates the rates, and forgets idle clients. Call it about once a second. */
    public synchronized void tick() {
        long nowNanos = nanoClock.getAsLong();
        double elapsedSeconds = (double) Math.max(1, nowNanos - sampledAtNanos) / 1e9;
        sampledAtNanos = nowNanos;
        for (ClientAccount account : List.copyOf(accounts.values())) {
            account.sample(elapsedSeconds, nowNanos);
            if (account.closeIfIdle(nowNanos)) {
                accounts.remove(account.key);
                countOfUser.computeIfPresent(account.owner, (user, count) -> count == 1 ? null : count - 1);
            }
        }
    }

    /** The throttled clients, and then the busiest by each type of quota. */
    public List<ClientUsage> busiest() {
        List<ClientUsage> all = accounts.values().stream()
                .flatMap(account -> account.usage().stream())
                .toList();
        Stream<ClientUsage> throttled = all.stream()
                .filter(client -> !client.throttledBy().isEmpty())
                .sorted(Comparator.comparingLong(ClientUsage::throttledNanos).reversed())
                .limit(LISTED_THROTTLED);
        Stream<ClientUsage> busy = Stream.of(QuotaType.values())
                .flatMap(type -> all.stream()
                        .filter(client -> client.total(type) > 0)
                        .sorted(comparingDouble(client -> -client.perSecond(type)))
                        .limit(LISTED_OF_EACH_TYPE));
        return Stream.concat(throttled, busy).distinct().toList();
    }
}
