package dev.varve.storage.copy;

import java.io.IOException;

/** The source no longer holds what was copied from it, so the copy cannot go on. */
public final class SourceDivergedException extends IOException {
    private static final long serialVersionUID = 1L;

    SourceDivergedException(String message) {
        super(message);
    }
}
