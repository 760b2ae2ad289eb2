package dev.varve.replication.replica;

import java.io.IOException;

/** Work on the replica's thread. */
@FunctionalInterface
interface Step {
    void run() throws IOException;
}
