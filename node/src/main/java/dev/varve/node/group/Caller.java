package dev.varve.node.group;

/** Who sent a request, and in what version. */
public record Caller(String clientId, String host, short version) {}
