package dev.varve.replication.peer;

import dev.varve.replication.net.Channels;
import dev.varve.replication.net.EventLoops;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Opens and secures a connection to another node's peer port. {@code control} runs tasks on the control loop. */
record PeerDialler(EventLoops loops, PeerTls tls, Executor control) {
    private static final int CONNECT_TIMEOUT_MS = 6000;

    /** {@code setUp} adds the handlers. {@code then} runs on the control loop, with nothing if the attempt failed. */
    void dial(Contact contact, EventLoop loop, Consumer<Channel> setUp, Consumer<Optional<Channel>> then) {
        // A slow name server must not hold up the heartbeats.
        var unused = CompletableFuture.supplyAsync(() -> new InetSocketAddress(contact.host(), contact.port()))
                .thenAcceptAsync(
                        address -> {
                            if (address.isUnresolved() || loops.control().isShuttingDown()) {
                                then.accept(Optional.empty());
                                return;
                            }
                            ChannelFuture connecting = loops.dialOn(loop)
                                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MS)
                                    .handler(Channels.initializer(channel -> {
                                        tls.secure(channel, contact.endpoint());
                                        setUp.accept(channel);
                                    }))
                                    .connect(address);
                            connecting.addListener(done -> control.execute(() -> then.accept(
                                    done.isSuccess() ? Optional.of(connecting.channel()) : Optional.empty())));
                        },
                        control);
    }
}
