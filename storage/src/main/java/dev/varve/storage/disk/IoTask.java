package dev.varve.storage.disk;

import java.io.IOException;

/** Work that may wait for a disk. */
@FunctionalInterface
public interface IoTask<T> {
    T run() throws IOException;
}
