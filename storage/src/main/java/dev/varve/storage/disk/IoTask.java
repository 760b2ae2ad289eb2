package dev.varve.storage.disk;

import java.io.IOException;

/** Work that may block on a disk, so it must not run on an event loop. */
@FunctionalInterface
public interface IoTask<T> {
    T run() throws IOException;
}
