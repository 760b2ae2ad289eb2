package dev.varve.node.config;

import dev.varve.proto.common.Endpoint;

/** A port that a node listens on, and the address under which others are to reach it. */
public record Listener(String name, Address bound, Address advertised, ListenerSecurity protection) {
    public Endpoint toProto() {
        return Endpoint.newBuilder()
                .setListener(name)
                .setHost(advertised.host())
                .setPort(advertised.port())
                .build();
    }
}
