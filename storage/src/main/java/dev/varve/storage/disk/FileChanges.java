package dev.varve.storage.disk;

import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The files of one directory that have changed, each with the first position that may differ. It holds at most one
 * entry for each file that exists. Thread-safe.
 */
public final class FileChanges implements AutoCloseable {
    private final Consumer<FileChanges> onClose;
    private SortedMap<String, Long> changed = new TreeMap<>();

    FileChanges(Consumer<FileChanges> onClose) {
        this.onClose = onClose;
    }

    public synchronized void add(String name, long position) {
        changed.merge(name, position, Math::min);
    }

    synchronized void remove(String name) {
        changed.remove(name);
    }

    /** Returns the changes since the last call. A change is listed only once it can be read. */
    public synchronized SortedMap<String, Long> take() {
        SortedMap<String, Long> taken = changed;
        changed = new TreeMap<>();
        return taken;
    }

    @Override
    public void close() {
        onClose.accept(this);
    }
}
