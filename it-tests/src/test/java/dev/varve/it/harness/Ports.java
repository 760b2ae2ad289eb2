package dev.varve.it.harness;

import dev.varve.node.testing.FreePorts;

/** Hands out free loopback ports. */
public final class Ports {
    private Ports() {}

    public static int reserve(int count) {
        return FreePorts.reserve(count);
    }
}
