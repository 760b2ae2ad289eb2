package dev.varve.storage.wal;

import static java.util.Objects.requireNonNull;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.FileRange;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The files of which the write-ahead log holds bytes. Thread-safe. */
final class LoggedFiles {
    /** @param end where the last logged range ends */
    private record Logged(int end, long lastSequence) {}

    /** A file whose log was reopened has two handles, and each knows only of its own writes and failures. */
    private final Map<CachedFile, Logged> handles = new LinkedHashMap<>();
    /** How many of them each file and each directory has. */
    private final Map<Path, Integer> counts = new HashMap<>();

    synchronized void add(FileRange range, long sequence) {
        if (handles.put(range.file(), new Logged(range.to(), sequence)) == null) {
            count(range.file(), 1);
        }
    }

    private void count(CachedFile file, int change) {
        for (Path path : List.of(file.path(), requireNonNull(file.path().getParent()))) {
            counts.merge(path, change, (before, added) -> before + added == 0 ? null : before + added);
        }
    }

    /** Whether any bytes of a file are logged from this position on. A directory's position is 0. */
    synchronized boolean holds(Path path, long fromPosition) {
        return counts.containsKey(path)
                && (fromPosition == 0
                        || handles.entrySet().stream()
                                .anyMatch(each -> each.getKey().path().equals(path)
                                        && each.getValue().end() > fromPosition));
    }

    synchronized List<CachedFile> handles() {
        return List.copyOf(handles.keySet());
    }

    /** Forgets the handles that no frame after this one names. */
    synchronized void forgetThrough(long sequence) {
        for (CachedFile file : handles()) {
            if (requireNonNull(handles.get(file)).lastSequence() <= sequence) {
                handles.remove(file);
                count(file, -1);
            }
        }
    }

    synchronized boolean isEmpty() {
        return handles.isEmpty();
    }
}
