package dev.varve.storage.disk;

import java.io.IOException;

/** Blocking work with no result. */
@FunctionalInterface
public interface IoAction {
    void run() throws IOException;
}
