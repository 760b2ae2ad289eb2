package dev.varve.replication;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Describes an exception in one line for an operator. */
public final class Failures {
    private Failures() {}

    /** The JDK's file exceptions often name only the path, and leave the reason to their class. */
    public static String describe(Throwable failure) {
        if ((failure instanceof CompletionException || failure instanceof ExecutionException)
                && failure.getCause() != null) {
            return describe(failure.getCause());
        }
        if (failure instanceof FileSystemException file && file.getReason() == null) {
            String reason = file instanceof AccessDeniedException
                    ? "permission denied"
                    : file instanceof NoSuchFileException
                            ? "no such file or directory"
                            : file instanceof FileAlreadyExistsException || file instanceof NotDirectoryException
                                    ? "not a directory"
                                    : file.getClass().getSimpleName();
            return file.getFile() + ": " + reason;
        }
        return failure.getMessage() != null ? failure.getMessage() : failure.toString();
    }
}
