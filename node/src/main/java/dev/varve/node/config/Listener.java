package dev.varve.node.config;

import dev.varve.proto.common.Endpoint;

/** One entry of {@code listeners}: the address that the node binds, and the one that it advertises. */
public record Listener(String name, Address bound, Address advertised, ListenerSecurity protection) {
    public Endpoint toProto() {
        return Endpoint.newBuilder()
                .setListener(name)
                .setHost(advertised.host())
                .setPort(advertised.port())
                .build();
    }
}
