package dev.varve.storage.disk;

import java.io.IOException;
import java.nio.file.Path;

/** Stored bytes differ from what was written, and a crash does not explain it; like Kafka's CorruptRecordException. */
public final class DamageException extends IOException {
    private static final long serialVersionUID = 1L;

    private final String fileName;

    public DamageException(Path path, String problem) {
        super(path + " is damaged: " + problem);
        fileName = String.valueOf(path.getFileName());
    }

    public DamageException(Path path, long position, String problem) {
        super(path + " is damaged at byte " + position + ": " + problem);
        fileName = String.valueOf(path.getFileName());
    }

    public String fileName() {
        return fileName;
    }
}
