package dev.varve.replication.replica;

import java.io.IOException;

/** Work on the replica's thread. */
@FunctionalInterface
interface IoAction {
    void run() throws IOException;
}
