package dev.varve.node.kafka.net;

import dev.varve.node.config.ConnectionPolicy;
import dev.varve.replication.net.FrameReader;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;
import java.util.Objects;
import java.util.Optional;

/**
 * Decides when a connection has been idle or stalled for too long. It counts ticks and not clock time, so that a pause
 * of this process, such as a GC, closes no connection.
 */
final class ConnectionTimeouts {
    private static final int LOGIN_MS = 30_000;

    private final ConnectionPolicy policy;
    private long ageMs;
    private long silentMs;
    private long unreadMs;
    private long lastRead;
    private long lastUnsent;

    ConnectionTimeouts(ConnectionPolicy policy) {
        this.policy = policy;
    }

    /** Returns a reason if the connection must close. For an idle one it is the empty string, which is not logged. */
    Optional<String> tick(Channel channel, FrameReader frames, boolean loggedIn, boolean serving) {
        ageMs += Connections.TICK_MS;
        boolean waitsForClient = frames.isMidFrame() ? channel.config().isAutoRead() : !serving;
        silentMs = waitsForClient && frames.bytesRead() == lastRead ? silentMs + Connections.TICK_MS : 0;
        lastRead = frames.bytesRead();
        long unsent = unsentOn(channel);
        unreadMs = unsent != 0 && unsent == lastUnsent ? unreadMs + Connections.TICK_MS : 0;
        silentMs = unsent != lastUnsent ? 0 : silentMs;
        lastUnsent = unsent;

        if (!loggedIn && ageMs > Math.min(LOGIN_MS, policy.stallMs())) {
            return Optional.of("it has not logged in in time");
        }
        if (frames.isMidFrame() && silentMs >= policy.stallMs()) {
            return Optional.of("it has left a request half sent for connections.max.stall.ms");
        }
        if (unreadMs >= policy.stallMs()) {
            return Optional.of("it has left an answer unread for connections.max.stall.ms");
        }
        return silentMs >= policy.idleMs() ? Optional.of("") : Optional.empty();
    }

    /** A number that changes as the socket takes bytes, and is 0 if none wait. */
    private static long unsentOn(Channel channel) {
        ChannelOutboundBuffer unsent = channel.unsafe().outboundBuffer();
        return unsent == null || unsent.isEmpty()
                ? 0
                : 1L | (long) Objects.hash(System.identityHashCode(unsent.current()), unsent.currentProgress()) << 1;
    }
}
