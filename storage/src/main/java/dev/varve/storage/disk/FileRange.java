package dev.varve.storage.disk;

/** The bytes of a file from one position up to another. */
public record FileRange(CachedFile file, int from, int to) {
    public int length() {
        return to - from;
    }
}
