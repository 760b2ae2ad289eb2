package dev.varve.replication.peer;

import dev.varve.proto.common.Endpoint;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** Puts TLS on a connection between nodes, before any other handler. */
public interface PeerTls {
    PeerTls NONE = (channel, dialled) -> {};

    /** {@code dialled} is null on the side that accepts. */
    void secure(Channel channel, @Nullable Endpoint dialled);
}
