package dev.varve.node.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Hands out free loopback ports, below the range from which the kernel picks for outgoing connections. Each test JVM has its own. */
public final class FreePorts {
    private static final AtomicInteger NEXT =
            new AtomicInteger(20_000 + 2000 * Integer.parseInt(System.getProperty("varve.fork", "0")));

    private FreePorts() {}

    /** The first of this many in a row. */
    public static int reserve(int count) {
        while (true) {
            int first = NEXT.getAndAdd(count);
            if (IntStream.range(first, first + count).allMatch(FreePorts::isFree)) {
                return first;
            }
        }
    }

    public static boolean isFree(int port) {
        try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return probe.isBound();
        } catch (IOException e) {
            return false;
        }
    }
}
