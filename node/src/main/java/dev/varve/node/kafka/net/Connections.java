package dev.varve.node.kafka.net;

import static java.util.Comparator.comparingInt;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.groupingBy;

import dev.varve.node.config.ConnectionPolicy;
import dev.varve.node.config.Listener;
import dev.varve.node.config.ServerConfig;
import dev.varve.node.fault.FaultInjector;
import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.limit.MemoryLimits;
import dev.varve.node.quota.ClientAccounts;
import dev.varve.node.security.Security;
import dev.varve.replication.RateLimitedLogger;
import dev.varve.replication.net.Channels;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Admits client connections within max.connections, like Kafka's ConnectionQuotas, and holds what they share: the
 * memory limits and the timer for timeouts. Thread-safe.
 */
public final class Connections {
    static final int TICK_MS = 1000;

    final ClientMemoryLimiter buffers;
    final ClientMemoryLimiter heap;
    final RateLimitedLogger warnings =
            new RateLimitedLogger(LoggerFactory.getLogger(Connections.class), RateLimitedLogger.Policy.EVENTS);
    final ServerConfig config;
    final RequestDispatcher dispatcher;
    final @Nullable FaultInjector faults;
    final Security security;
    final ClientAccounts clients;
    private final Limit connectionLimit;
    private final Set<ClientConnection> all = new HashSet<>();
    private final Set<ClientConnection> unauthenticated = new LinkedHashSet<>();
    /** Each address's connections, oldest first. */
    private final Map<InetAddress, Set<ClientConnection>> byAddress = new HashMap<>();

    public Connections(
            ServerConfig config,
            RequestDispatcher dispatcher,
            FaultInjector injector,
            LimitMonitor limits,
            Security security,
            ClientAccounts clients,
            ScheduledExecutorService clock) {
        this.clients = clients;
        this.config = config;
        this.dispatcher = dispatcher;
        faults = injector.isEnabled() ? injector : null;
        this.security = security;
        buffers = new ClientMemoryLimiter(
                MemoryLimits.clientBufferBytes(
                        config.limits().maxRequestBytes(), config.limits().maxFetchBytes()),
                "half-sent requests and unread answers",
                limits.named("client_buffers"));
        heap = new ClientMemoryLimiter(
                MemoryLimits.OF_THIS_PROCESS.requestBytes(),
                "requests that are being served",
                limits.named("request_memory"));
        connectionLimit = limits.named("connections");
        var unused = clock.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, MILLISECONDS);
    }

    /** Takes over a connection that a listener has accepted. */
    public void serve(Channel channel, Listener listener) {
        if (!(channel.remoteAddress() instanceof InetSocketAddress remote)) {
            Channels.close(channel);
            return;
        }
        ClientConnection connection = new ClientConnection(this, channel, listener, remote.getAddress());
        Optional<String> refusal = admit(connection, remote.getAddress());
        if (refusal.isPresent()) {
            connection.abort(refusal.get());
        } else {
            channel.closeFuture().addListener(closed -> connection.unregisterIfDone());
            connection.start();
        }
    }

    private synchronized Optional<String> admit(ClientConnection connection, InetAddress address) {
        ConnectionPolicy policy = config.connections();
        int own = byAddress.getOrDefault(address, Set.of()).size();
        boolean addressIsFull = own >= policy.maxPerAddress();
        if (addressIsFull || all.size() >= policy.maxConnections()) {
            String limit = addressIsFull && policy.maxPerAddress() < policy.maxConnections()
                    ? "max.connections.per.ip is " + policy.maxPerAddress()
                    : "max.connections is " + policy.maxConnections();
            // Connections that have not logged in go first, or they could keep out clients that can.
            Optional<ClientConnection> oldest = unauthenticated.stream()
                    .filter(unauthenticated ->
                            !addressIsFull || unauthenticated.address().equals(address))
                    .findFirst();
            Optional<ClientConnection> victim =
                    oldest.or(() -> addressIsFull ? Optional.empty() : oldestOfHeaviestAddress(own + 1));
            connectionLimit.reached("%s, so a connection from %s is closed"
                    .formatted(
                            limit,
                            victim.map(ClientConnection::address)
                                    .orElse(address)
                                    .getHostAddress()));
            if (victim.isEmpty()) {
                return Optional.of(limit);
            }
            remove(victim.get());
            victim.get()
                    .evict((oldest.isPresent()
                                    ? "it has not logged in, and "
                                    : "its address has the most connections, and ")
                            + limit);
        }
        all.add(connection);
        unauthenticated.add(connection);
        byAddress.computeIfAbsent(address, same -> new LinkedHashSet<>()).add(connection);
        return Optional.empty();
    }

    /**
     * Finds a connection to close, so that one address cannot take them all. Empty unless an address has more than
     * this many.
     */
    private Optional<ClientConnection> oldestOfHeaviestAddress(int count) {
        return byAddress.values().stream()
                .max(comparingInt(Set::size))
                .filter(heaviest -> heaviest.size() > count)
                .map(heaviest -> heaviest.iterator().next());
    }

    synchronized void onLoggedIn(ClientConnection connection) {
        unauthenticated.remove(connection);
    }

    synchronized void remove(ClientConnection connection) {
        unauthenticated.remove(connection);
        if (all.remove(connection)) {
            byAddress.computeIfPresent(connection.address(), (same, others) -> {
                others.remove(connection);
                return others.isEmpty() ? null : others;
            });
        }
    }

    private synchronized void tick() {
        clients.tick();
        all.stream()
                .collect(groupingBy(ClientConnection::loop))
                .forEach((loop, own) -> loop.execute(() -> own.forEach(ClientConnection::tick)));
    }
}
