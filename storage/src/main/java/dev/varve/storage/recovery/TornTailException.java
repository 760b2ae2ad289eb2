package dev.varve.storage.recovery;

import java.io.IOException;
import java.nio.file.Path;

/** The end of a log is missing, and how much of it was acknowledged cannot be known. */
public final class TornTailException extends IOException {
    private static final long serialVersionUID = 1L;

    TornTailException(Path segment) {
        super("the end of " + segment + " is missing");
    }
}
